// Package survey asks the cluster what bears on this node beyond its own Node.
package survey

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubemoor/internal/agent/cluster"
	"kubemoor/internal/agent/node"
)

// Presence says whether something is in the cluster.
type Presence int

// Unknown is the zero value, so that what was not asked never reads as found or as absent.
const (
	Unknown Presence = iota
	Found
	Absent
)

// Facts are the answers.
type Facts struct {
	CCM Presence
	// Evidence says what CCM rests on.
	Evidence string
	// NodeManager is Azure's cloud-node-manager pod on this node.
	NodeManager Presence
	// KubeadmConfig is the ClusterConfiguration from the kubeadm-config ConfigMap.
	KubeadmConfig string
}

// leaseSlack allows for skewed clocks and a change of leader.
const leaseSlack = 2 * time.Minute

// Take asks. What the credentials may not read stays Unknown.
func Take(ctx context.Context, client *cluster.Client, config *node.Config, now time.Time) Facts {
	var facts Facts
	ownPods, ownErr := client.PodsOnNode(ctx)
	if ownErr == nil {
		facts.NodeManager = Absent
		if slices.ContainsFunc(ownPods, func(pod cluster.Pod) bool { return mentions(pod, "cloud-node-manager") }) {
			facts.NodeManager = Found
		}
	}
	facts.CCM, facts.Evidence = findCCM(ctx, client, ownPods, config.HasEmbedded(), now)
	if config.Distribution == node.Kubeadm && config.Role == node.ControlPlane {
		data, _ := client.ConfigMap(ctx, "kube-system", "kubeadm-config") // unread means unchecked
		facts.KubeadmConfig = data["ClusterConfiguration"]
	}
	return facts
}

func findCCM(ctx context.Context, client *cluster.Client, ownPods []cluster.Pod, hasEmbedded bool, now time.Time) (Presence, string) {
	leases, leaseErr := client.Leases(ctx)
	for _, lease := range leases {
		embedded := strings.HasPrefix(lease.Name, "rke2") || strings.HasPrefix(lease.Name, "k3s")
		if isCCMName(lease.Name) && !embedded && now.Sub(lease.Renewed) < lease.Duration+leaseSlack {
			return Found, "the Lease kube-system/" + lease.Name + " is held"
		}
	}
	pods, podErr := client.SystemPods(ctx)
	for _, pod := range append(pods, ownPods...) {
		// RKE2's embedded controller is a static pod, named after its node.
		if isCCMPod(pod) && (!hasEmbedded || pod.Name != "cloud-controller-manager-"+pod.NodeName) {
			return Found, fmt.Sprintf("the pod %s/%s exists", pod.Namespace, pod.Name)
		}
	}
	for _, err := range []error{leaseErr, podErr} {
		if cluster.IsForbidden(err) {
			return Unknown, "these credentials may not read Leases and pods in kube-system"
		} else if err != nil {
			return Unknown, err.Error()
		}
	}
	return Absent, "kube-system holds neither a CCM's Lease nor its pod"
}

func isCCMName(name string) bool {
	words := strings.Split(name, "-")
	return strings.Contains(name, "cloud-controller") || slices.Contains(words, "ccm") || slices.Contains(words, "cpi") ||
		strings.Contains(name, "cloud-provider") && !strings.Contains(name, "extraction-migration")
}

func isCCMPod(pod cluster.Pod) bool {
	return isCCMName(pod.Name) || slices.ContainsFunc(slices.Collect(maps.Values(pod.Labels)), isCCMName)
}

func mentions(pod cluster.Pod, word string) bool {
	return strings.Contains(pod.Name, word) || slices.Contains(slices.Collect(maps.Values(pod.Labels)), word)
}
