package finding

// The kinds of finding about a node's initialisation by a CCM.
const (
	CCMMissing         ID = "ccm-missing"
	NeverInitialized   ID = "never-initialized"
	ProviderIDConflict ID = "provider-id-conflict"
	NodeManagerMissing ID = "cloud-node-manager-missing"
	CCMRequired        ID = "ccm-required"
)

// InitializationIDs lists them, causes before their consequences.
var InitializationIDs = []ID{CCMMissing, NeverInitialized, ProviderIDConflict, NodeManagerMissing, CCMRequired}
