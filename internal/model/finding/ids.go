package finding

import "slices"

// ID names a kind of finding. IDs are stable, and each has an entry in the docs.
type ID string

// The kinds of finding that a node's files and processes show.
const (
	NodeUnrecognized           ID = "node-unrecognized"
	IntentInvalid              ID = "intent-invalid"
	FileInvalid                ID = "file-invalid"
	ProviderRemoved            ID = "provider-removed"
	ProviderUnknown            ID = "provider-unknown"
	FlagRemoved                ID = "flag-removed"
	ChangeRolledBack           ID = "change-rolled-back"
	ChangeInterrupted          ID = "change-interrupted"
	ChangeRefused              ID = "change-refused"
	ChangeFailed               ID = "change-failed"
	FileContested              ID = "file-contested"
	RolloutHalted              ID = "rollout-halted"
	RolloutWaiting             ID = "rollout-waiting"
	ProviderMismatch           ID = "provider-mismatch"
	CloudConfigMissing         ID = "cloud-config-missing"
	CloudConfigInvalid         ID = "cloud-config-invalid"
	StrayManifest              ID = "stray-manifest"
	Drift                      ID = "drift"
	SettingShadowed            ID = "setting-shadowed"
	RestartPending             ID = "restart-pending"
	KubeadmConfigStale         ID = "kubeadm-config-stale"
	EmbeddedControllerChanges  ID = "embedded-controller-changes"
	CSIDriverRequired          ID = "csi-driver-required"
	CredentialProviderRequired ID = "credential-provider-required"
	NodeIPChanges              ID = "node-ip-changes"
	CAExpiring                 ID = "ca-expiring"
	VersionUnknown             ID = "version-unknown"
)

// IDs lists every kind, causes before their consequences.
var IDs = slices.Concat(
	[]ID{NodeUnrecognized, IntentInvalid, FileInvalid, ProviderRemoved, ProviderUnknown, FlagRemoved},
	InitializationIDs,
	[]ID{
		ChangeRolledBack, RolloutHalted, ChangeInterrupted, ChangeRefused, ChangeFailed, FileContested,
		ProviderMismatch, CloudConfigMissing, CloudConfigInvalid, StrayManifest, Drift, SettingShadowed,
		RolloutWaiting, RestartPending, KubeadmConfigStale, EmbeddedControllerChanges, CSIDriverRequired,
		CredentialProviderRequired, NodeIPChanges, CAExpiring, VersionUnknown,
	},
	InstallerIDs,
)

func (id ID) rank() int { return slices.Index(IDs, id) }
