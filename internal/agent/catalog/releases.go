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

// RemovedFlag is a cloud flag that a component rejects from a minor on.
type RemovedFlag struct {
	Component Component
	Name      string
	RemovedIn int
}

// RemovedFlags lists the cloud flags that are gone in some release.
var RemovedFlags = []RemovedFlag{
	{APIServer, CloudProvider, 33},
	{APIServer, CloudConfig, 33},
	{Kubelet, CloudConfig, 34},
	{Kubelet, "azure-container-registry-config", 30},
}

// Gate is a feature gate that concerns cloud providers. From LockedIn only
// "true" is accepted; before AddedIn and from RemovedIn the name is unknown.
type Gate struct {
	Name                         string
	AddedIn, LockedIn, RemovedIn int
}

// Gates lists the cloud feature gates.
var Gates = []Gate{
	{ProvidersGate, 22, 31, 33},
	{CredentialsGate, 23, 31, 33},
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
