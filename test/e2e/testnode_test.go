//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubemoor/test/testnode"
)

// The other scenarios rest on this: with no kubemoor involved, the node behaves
// as one in a cloud does.
func TestNodeIsInitializedByTheCCM(t *testing.T) {
	t.Parallel()
	node := testnode.Boot(t)
	node.InstallKubernetes("1.34.3")
	node.SetKubeletArgs("--cloud-provider=external")
	node.Init(testnode.Cluster{})

	node.Consistently(2*time.Second, "the node waits for a CCM", node.Tainted)
	if id := node.Object().Spec.ProviderID; id != "" {
		t.Errorf("the provider ID is %q before any CCM has run", id)
	}

	node.StartCCM()
	node.Eventually("the CCM has cleared the taint", node.Untainted)
	object := node.Object()
	if id := object.Spec.ProviderID; id != testnode.ProviderID {
		t.Errorf("the provider ID is %q, want %q", id, testnode.ProviderID)
	}
	if zone := object.Labels[corev1.LabelTopologyZone]; zone != testnode.Zone {
		t.Errorf("the zone is %q, want %q", zone, testnode.Zone)
	}
	address := corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: testnode.Address}
	node.Eventually("the CCM has set the address", func() error {
		if addresses := node.Object().Status.Addresses; !slices.Contains(addresses, address) {
			return fmt.Errorf("the addresses are %v", addresses)
		}
		return nil
	})
	holder := node.Kubectl("--namespace=kube-system", "get", "lease", "cloud-controller-manager", "--output=jsonpath={.spec.holderIdentity}")
	if !strings.HasPrefix(holder, testnode.Name+"_") {
		t.Errorf("the CCM's lease is held by %q", holder)
	}
}
