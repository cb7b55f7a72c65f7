//go:build linux

package testnode

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// Kubectl runs kubectl as the cluster's administrator. It must succeed.
func (n *Node) Kubectl(args ...string) string {
	n.t.Helper()
	return n.Run(append([]string{"kubectl"}, args...)...)
}

// Object returns the node's Node object, which must exist.
func (n *Node) Object() corev1.Node {
	n.t.Helper()
	object, err := n.object()
	n.must(err)
	return object
}

func (n *Node) object() (corev1.Node, error) {
	n.t.Helper()
	var object corev1.Node
	// A raw request spares kubectl its discovery, and its retries when that fails.
	result := n.Try("kubectl", "--request-timeout=5s", "get", "--raw=/api/v1/nodes/"+Name)
	if err := result.Err(); err != nil {
		return object, err
	}
	err := json.Unmarshal([]byte(result.Stdout), &object)
	return object, err
}

// Registered is a check that the Node object exists.
func (n *Node) Registered() error {
	_, err := n.object()
	return err
}

// Ready is a check that the Node is Ready and that its kubelet answers. The
// condition alone stays true for most of a minute after the kubelet has died.
func (n *Node) Ready() error {
	if _, err := n.Get("http://127.0.0.1:10248/healthz"); err != nil {
		return fmt.Errorf("the kubelet is not healthy: %w", err)
	}
	object, err := n.object()
	if err != nil {
		return err
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type != corev1.NodeReady {
			continue
		}
		if condition.Status != corev1.ConditionTrue {
			return fmt.Errorf("the Ready condition is %s: %s", condition.Status, condition.Message)
		}
		return nil
	}
	return fmt.Errorf("no Ready condition among %v", object.Status.Conditions)
}

// Tainted is a check that the Node waits for a cloud controller manager.
func (n *Node) Tainted() error { return n.checkTaint(true) }

// Untainted is a check that the Node exists and is not waiting for one.
func (n *Node) Untainted() error { return n.checkTaint(false) }

func (n *Node) checkTaint(want bool) error {
	object, err := n.object()
	if err != nil {
		return err
	}
	var keys []string
	for _, taint := range object.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	if slices.Contains(keys, uninitializedTaint) != want {
		return fmt.Errorf("the taints are %q", keys)
	}
	return nil
}
