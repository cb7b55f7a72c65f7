package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubemoor/internal/agent/catalog"
	"kubemoor/internal/agent/cluster"
	"kubemoor/internal/agent/finding"
	"kubemoor/internal/agent/node"
	"kubemoor/internal/agent/observe"
	"kubemoor/internal/agent/survey"
	"kubemoor/internal/rootfs"
)

// Initialization is how far a CCM has got with a node.
type Initialization string

// The states.
const (
	Unknown          Initialization = "unknown"
	Unregistered     Initialization = "unregistered"
	Waiting          Initialization = "waiting"
	Initialized      Initialization = "initialized"
	NeverInitialized Initialization = "never_initialized"
	NotRequired      Initialization = "not_required"
)

// Initializations lists every state.
var Initializations = []Initialization{Unknown, Unregistered, Waiting, Initialized, NeverInitialized, NotRequired}

// ccmGrace is how long a new cluster may take to install its CCM.
const ccmGrace = 2 * time.Minute

// Expectation is what a node's own settings say about its initialisation.
type Expectation struct {
	// Known is false if the node's files could not be read.
	Known bool
	// External is set if the kubelet leaves initialisation to a CCM.
	External bool
	// OwnID is set if the kubelet supplies the provider ID, which then proves nothing.
	OwnID bool
}

// Expect reads the kubelet's settings: those that it runs with, or else those on disk.
func Expect(snapshot *observe.Snapshot) Expectation {
	onDisk := snapshot.Config.Settings(catalog.Kubelet)
	settings := onDisk
	if running := snapshot.Running[catalog.Kubelet].Settings; running != nil {
		settings = running
	}
	return Expectation{
		Known:    !snapshot.Config.Unreadable || snapshot.Running[catalog.Kubelet].Settings != nil,
		External: settings[catalog.CloudProvider].Value == catalog.External,
		OwnID:    onDisk[catalog.ProviderID].Value != "" || settings[catalog.ProviderID].Value != "",
	}
}

// State says how far a CCM has got with the Node.
func (e Expectation) State(answer cluster.State) Initialization {
	if answer.Absent {
		return Unregistered
	} else if answer.Node == nil {
		return Unknown
	}
	_, tainted := observe.Taint(answer.Node)
	switch {
	case tainted:
		return Waiting
	case !e.Known:
		return Unknown
	case !e.External && !isEmbeddedID(answer.Node.ProviderID):
		return NotRequired
	case answer.Node.ProviderID == "":
		return NeverInitialized
	case e.OwnID && !hasCloudLabels(answer.Node):
		return Unknown
	}
	return Initialized
}

func isEmbeddedID(id string) bool {
	return strings.HasPrefix(id, node.RKE2+"://") || strings.HasPrefix(id, node.K3s+"://")
}

// hasCloudLabels looks for what a CCM sets as it clears the taint.
func hasCloudLabels(n *cluster.Node) bool {
	return slices.ContainsFunc(
		[]string{"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type", "topology.kubernetes.io/zone", "topology.kubernetes.io/region"},
		func(label string) bool { return n.Labels[label] != "" })
}

const installCCM = "Install the provider's cloud-controller-manager. With no cloud, write provider: none in kubemoor's intent and apply it."

func initialization(s subject) finding.List {
	setting := s.Config.Settings(catalog.Kubelet)[catalog.CloudProvider]
	embedded := s.Config.Embedded != nil && *s.Config.Embedded
	external := setting.Value == catalog.External
	noneWillCome := s.want != nil && s.want.Target.Provider.Name == catalog.None

	switch state := Expect(s.Snapshot).State(s.Node); {
	case state == Waiting:
		return waiting(s, setting.Source, embedded, noneWillCome)
	case state == NeverInitialized:
		return finding.List{finding.Warn(finding.NeverInitialized, setting.Source,
			"the Node has neither the taint nor a provider ID: it joined before the kubelet was external, or the taint was removed by hand, so no CCM has set it up",
			"Add the taint "+observe.UninitializedTaint+"=true:NoSchedule to the Node; the CCM then initialises it. First make sure that the cloud knows this machine, since a CCM deletes nodes that it cannot find.")}
	case !external, embedded, s.Node.Node != nil && !noneWillCome:
	case noneWillCome:
		return finding.List{finding.Fail(finding.CCMMissing, setting.Source,
			"the kubelet is external, so the node registers with the taint "+observe.UninitializedTaint+", but the provider is none and no embedded controller runs: nothing will ever clear it",
			runApply)}
	case s.Config.BundlesCCM, slices.Contains(s.Config.StaticPods, "cloud-controller-manager"):
	default:
		return finding.List{finding.Warn(finding.CCMRequired, setting.Source,
			"the kubelet is external, so the node registers with the taint "+observe.UninitializedTaint+", and nothing on this node clears it"+embeddedClause(s.Config),
			installCCM)}
	}
	return nil
}

func embeddedClause(config *node.Config) string {
	switch {
	case config.Embedded != nil:
		return ": the embedded controller is off"
	case config.HasEmbedded():
		return ", unless its server has the embedded controller on"
	}
	return ""
}

func waiting(s subject, at rootfs.Place, embedded, noneWillCome bool) finding.List {
	since, _ := observe.Taint(s.Node.Node)
	tainted := "the Node has had the taint " + observe.UninitializedTaint + " since " + since.UTC().Format(time.RFC3339)
	mayBeEmbedded := embedded || s.Config.Role == node.Agent && s.Node.Node.Annotations[s.Config.Distribution+".io/internal-ip"] != ""
	switch {
	case mayBeEmbedded:
		return finding.List{finding.Warn(finding.CCMRequired, at, tainted+", and waits for the embedded controller",
			"If it stays, restart "+s.Config.Unit+": the controller only takes a node that started while it was on.")}
	case noneWillCome:
		return finding.List{finding.Fail(finding.CCMMissing, at, tainted+", and the provider is none, so no CCM will clear it",
			"Run kubemoor apply. With controller: none, then remove the taint from the Node.")}
	case s.Survey.CCM == survey.Absent && s.Now.Sub(since) > ccmGrace:
		return finding.List{finding.Fail(finding.CCMMissing, at, tainted+", and "+s.Survey.Evidence, installCCM)}
	case s.Survey.CCM == survey.Found:
		return finding.List{finding.Warn(finding.CCMRequired, at, tainted+", although "+s.Survey.Evidence,
			"If it stays, read the CCM's log: it says there, and nowhere else, why it passes a node over.")}
	}
	return finding.List{finding.Warn(finding.CCMRequired, at,
		tainted+"; whether a CCM runs is unknown: "+cmp.Or(s.Survey.Evidence, "the cluster was not asked"), installCCM)}
}

func nodeIdentity(s subject) finding.List {
	if s.Node.Node == nil || s.Node.Node.ProviderID == "" {
		return nil
	}
	id := s.Config.Settings(catalog.Kubelet)[catalog.ProviderID]
	if s.want != nil && s.want.Target.ProviderID != "" {
		id = node.Setting{Value: s.want.Target.ProviderID, Source: s.want.Intent.At("providerID")}
	}
	if id.Value == "" || id.Value == s.Node.Node.ProviderID {
		return nil
	}
	return finding.List{finding.Fail(finding.ProviderIDConflict, id.Source,
		fmt.Sprintf("the provider ID is %q here, but the Node has %q, which can never be changed", id.Value, s.Node.Node.ProviderID),
		"Use the Node's value. "+Rejoin(s.Config))}
}

// Rejoin says how this node gets a new Node object.
func Rejoin(config *node.Config) string {
	if config.Role == node.Server {
		return "If that one is wrong, replace this server with a new one. Never delete a server's Node to register it again: its etcd goes with it."
	}
	return "If that one is wrong, drain the node, delete its Node and restart " + config.Unit + "."
}

func nodeManager(s subject) finding.List {
	provider, _ := s.provider()
	setting := s.Config.Settings(catalog.Kubelet)[catalog.CloudProvider]
	if provider.PerNodeManager == "" || setting.Value != catalog.External {
		return nil
	}
	var found finding.List
	// aks-engine runs both from files on its control-plane nodes.
	fromFiles := s.Config.Distribution == node.AKSEngine && s.Config.Role == node.ControlPlane
	if s.Survey.NodeManager == survey.Absent ||
		s.Survey.NodeManager == survey.Unknown && fromFiles && !s.View.Exists("/etc/kubernetes/addons/cloud-node-manager.yaml") {
		found = append(found, finding.Warn(finding.NodeManagerMissing, setting.Source,
			"on "+provider.Title+" only cloud-node-manager initialises a node, and none was found for this one",
			"Deploy the cloud-node-manager DaemonSet; with aks-engine, enable that addon."))
	}
	if provider.Name == catalog.AzureStackHub && s.Survey.CCM == survey.Absent && Expect(s.Snapshot).State(s.Node) != Waiting {
		found = append(found, finding.Fail(finding.CCMMissing, setting.Source,
			"Azure Stack Hub has only the external provider from v1.21, and "+s.Survey.Evidence,
			"Deploy the cloud-controller-manager; with aks-engine, set useCloudControllerManager to true."))
	}
	return found
}
