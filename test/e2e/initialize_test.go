//go:build e2e

package e2e

import (
	"testing"

	"kubemoor/test/testnode"
)

func TestNodeThatJoinedWithoutTheTaintIsSetUp(t *testing.T) {
	t.Parallel()
	const admin = "--kubeconfig=/etc/kubernetes/admin.conf"
	node := testnode.Boot(t)
	node.InstallKubernetes("1.34.3")
	node.Init(testnode.Cluster{})
	node.StartCCM()
	node.SetIntent("provider: other", shortCheck)
	node.Eventually("the plan finds the CCM", func() error { return node.Kubemoor("plan", admin).Err() })

	report := node.Report("apply", admin)
	node.Expect("the kubelet goes external, too late for the taint", report, report.Restarted && report.Has("never-initialized"))

	node.Run(kubemoorBinary, "initialize", testnode.Name, "--yes", admin)
	node.Eventually("the CCM has cleared the taint again", node.Untainted)
	report = node.Report("doctor", admin)
	node.Expect("the node is set up", report, !report.Has("never-initialized") && node.Kubectl("get", "node", testnode.Name, "-o=jsonpath={.spec.providerID}") != "")
}
