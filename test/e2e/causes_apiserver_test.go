//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"kubemoor/test/apiserver"
)

func TestAPIServerRestrictsNodesAndKeepsDataOverARestart(t *testing.T) {
	t.Parallel()
	server := apiserver.New(t)
	server.Apply("{apiVersion: v1, kind: Node, metadata: {name: a}}")
	server.Restart()
	for _, refused := range []struct{ kubeconfig, command, want string }{
		{server.NodeKubeconfig("a"), "taint node a x=y:NoSchedule", "not allowed to modify taints"},
		{server.ServiceAccountKubeconfig("default", "nobody"), "get node a", "system:serviceaccount:default:nobody"},
	} {
		out, err := server.Command(append(strings.Fields(refused.command), "--kubeconfig", refused.kubeconfig)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), refused.want) {
			t.Errorf("kubectl %s: %v: %s", refused.command, err, out)
		}
	}
	if len(server.Requests("system:node:a")) == 0 {
		t.Error("the audit log holds none of the node's requests")
	}
}
