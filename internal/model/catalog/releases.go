package catalog

// Component is a program that takes cloud settings.
type Component string

// The Kubernetes components that take cloud settings.
const (
	Kubelet           Component = "kubelet"
	ControllerManager Component = "kube-controller-manager"
	APIServer         Component = "kube-apiserver"
)

// Components lists them in the order in which a change reaches them.
var Components = []Component{Kubelet, ControllerManager, APIServer}

// Flag names, and the one value of CloudProvider that is not a provider's name.
const (
	CloudProvider = "cloud-provider"
	CloudConfig   = "cloud-config"
	ProviderID    = "provider-id"
	NodeIP        = "node-ip"
	FeatureGates  = "feature-gates"
	External      = "external"
)

// The gates that switch the in-tree providers off.
const (
	ProvidersGate   = "DisableCloudProviders"
	CredentialsGate = "DisableKubeletCloudCredentialProviders"
	// GatesOnIn is the minor from which both default to true.
	GatesOnIn = 29
)

// DualStackGate lets an external kubelet take two addresses in --node-ip.
const DualStackGate = "CloudDualStackNodeIPs"

// RemovedFlag is a cloud flag that a component rejects from a minor on.
type RemovedFlag struct {
	Component Component
	Name      string
	RemovedIn int
}

// RemovedFlags lists the cloud flags that are gone in some release.
var RemovedFlags = []RemovedFlag{
	{Kubelet, "google-json-key", 13},
	{Kubelet, "azure-container-registry-config", 30},
	{Kubelet, CloudConfig, 34},
	// 1.13.0 lacked it too, but 1.14 brought it back.
	{ControllerManager, "cloud-provider-gce-lb-src-cidrs", 31},
	{APIServer, "cloud-provider-gce-lb-src-cidrs", 31},
	{APIServer, "cloud-provider-gce-l7lb-src-cidrs", 31},
	{APIServer, CloudProvider, 33},
	{APIServer, CloudConfig, 33},
}

// Gate is a feature gate that concerns cloud providers. From LockedIn only
// "true" is accepted; before AddedIn and from RemovedIn the name is unknown.
// AddedIn is 0 if the gate is older than the tables, LockedIn if it never was locked.
type Gate struct {
	Name                         string
	AddedIn, LockedIn, RemovedIn int
}

// Gates lists the cloud feature gates that some release locks or removes.
var Gates = []Gate{
	{ProvidersGate, 22, 31, 33},
	{CredentialsGate, 23, 31, 33},
	{"KubeletCredentialProviders", 20, 26, 28},
	{DualStackGate, 27, 30, 32},
	// In 1.21 only the controller manager knows it; the others' refusal goes unreported.
	{"ControllerManagerLeaderMigration", 21, 24, 27},

	{"CSIMigration", 14, 25, 27},
	{"CSIMigrationAWS", 14, 25, 27},
	{"CSIMigrationAzureDisk", 15, 25, 27},
	{"CSIMigrationAzureFile", 15, 27, 30},
	{"CSIMigrationGCE", 14, 25, 28},
	{"CSIMigrationOpenStack", 14, 24, 26},
	// 1.26.0 locked it, but later patches of 1.26 do not.
	{"CSIMigrationvSphere", 19, 27, 29},

	{"CSIMigrationAWSComplete", 17, 0, 21},
	{"CSIMigrationAzureDiskComplete", 17, 0, 21},
	{"CSIMigrationAzureFileComplete", 17, 0, 21},
	{"CSIMigrationGCEComplete", 17, 0, 21},
	{"CSIMigrationOpenStackComplete", 17, 0, 21},
	{"CSIMigrationvSphereComplete", 19, 0, 22},

	{"InTreePluginAWSUnregister", 21, 0, 31},
	{"InTreePluginAzureDiskUnregister", 21, 0, 31},
	{"InTreePluginAzureFileUnregister", 21, 0, 31},
	{"InTreePluginGCEUnregister", 21, 0, 31},
	{"InTreePluginOpenStackUnregister", 21, 0, 31},
	{"InTreePluginvSphereUnregister", 21, 0, 31},

	{"GCERegionalPersistentDisk", 0, 15, 17},
	{"SkipReadOnlyValidationGCE", 28, 0, 31},
}

// Minors at which the addresses change that an external kubelet publishes
// before its CCM has set any, when it has no specific --node-ip.
const (
	// NoAddressIn: it stops publishing the detected IP.
	NoAddressIn = 29
	// UnspecifiedIPIn: 0.0.0.0 or :: brings the detected IP back.
	UnspecifiedIPIn = 32
	// DualStackExternalIn: it accepts a pair of addresses in --node-ip.
	DualStackExternalIn = 29
)
