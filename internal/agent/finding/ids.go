package finding

import "slices"

// ID names a kind of finding. IDs are stable, and each has an entry in docs/findings.md.
type ID string

// The kinds of finding.
const (
	NodeUnrecognized           ID = "node-unrecognized"
	IntentInvalid              ID = "intent-invalid"
	FileInvalid                ID = "file-invalid"
	ProviderRemoved            ID = "provider-removed"
	ProviderUnknown            ID = "provider-unknown"
	FlagRemoved                ID = "flag-removed"
	CCMMissing                 ID = "ccm-missing"
	ChangeRolledBack           ID = "change-rolled-back"
	ChangeInterrupted          ID = "change-interrupted"
	ChangeRefused              ID = "change-refused"
	ChangeFailed               ID = "change-failed"
	FileContested              ID = "file-contested"
	NeverInitialized           ID = "never-initialized"
	ProviderIDConflict         ID = "provider-id-conflict"
	ProviderMismatch           ID = "provider-mismatch"
	CloudConfigMissing         ID = "cloud-config-missing"
	CloudConfigInvalid         ID = "cloud-config-invalid"
	StrayManifest              ID = "stray-manifest"
	Drift                      ID = "drift"
	SettingShadowed            ID = "setting-shadowed"
	RestartPending             ID = "restart-pending"
	CCMRequired                ID = "ccm-required"
	NodeManagerMissing         ID = "cloud-node-manager-missing"
	KubeadmConfigStale         ID = "kubeadm-config-stale"
	EmbeddedControllerChanges  ID = "embedded-controller-changes"
	CSIDriverRequired          ID = "csi-driver-required"
	CredentialProviderRequired ID = "credential-provider-required"
	NodeIPChanges              ID = "node-ip-changes"
	CAExpiring                 ID = "ca-expiring"
	VersionUnknown             ID = "version-unknown"
)

// IDs lists every kind, causes before their consequences.
var IDs = []ID{
	NodeUnrecognized, IntentInvalid, FileInvalid, ProviderRemoved, ProviderUnknown, FlagRemoved, CCMMissing,
	ChangeRolledBack, ChangeInterrupted, ChangeRefused, ChangeFailed, FileContested,
	NeverInitialized, ProviderIDConflict, ProviderMismatch, CloudConfigMissing, CloudConfigInvalid,
	StrayManifest, Drift, SettingShadowed, RestartPending, CCMRequired, NodeManagerMissing,
	KubeadmConfigStale, EmbeddedControllerChanges, CSIDriverRequired, CredentialProviderRequired,
	NodeIPChanges, CAExpiring, VersionUnknown,
}

func (id ID) rank() int { return slices.Index(IDs, id) }
