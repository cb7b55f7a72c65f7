package finding

// The kinds of finding about a node's initialisation by a CCM.
const (
	CCMMissing         ID = "ccm-missing"
	CCMUnschedulable   ID = "ccm-unschedulable"
	CCMCrashing        ID = "ccm-crashing"
	CCMLeaseStale      ID = "ccm-lease-stale"
	CCMDuplicate       ID = "ccm-duplicate"
	NodeUnmatched      ID = "node-unmatched"
	NodeShutdown       ID = "node-shutdown"
	NeverInitialized   ID = "never-initialized"
	ProviderIDConflict ID = "provider-id-conflict"
	ProviderIDMissing  ID = "provider-id-missing"
	NodeManagerMissing ID = "cloud-node-manager-missing"
	InternalIPMissing  ID = "internal-ip-missing"
	CCMRequired        ID = "ccm-required"
	CCMWaiting         ID = "ccm-waiting"
	// UpgradeBlocked is how status passes on an agent's verdict on the next minor.
	UpgradeBlocked ID = "upgrade-blocked"
)

// InitializationIDs lists them, causes before their consequences.
var InitializationIDs = []ID{
	CCMMissing, CCMUnschedulable, CCMCrashing, CCMLeaseStale, CCMDuplicate, NodeUnmatched, NodeShutdown,
	NeverInitialized, ProviderIDConflict, ProviderIDMissing, NodeManagerMissing, InternalIPMissing, CCMRequired, CCMWaiting,
	UpgradeBlocked,
}
