//go:build e2e

package releases

import (
	"slices"
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/test/testnode"
)

// kubeletInNode probes a kubelet that has lost --cloud-config along with all
// provider code. It looks at --cloud-provider only once it has cgroups and a
// container runtime, which the sandbox lacks.
func kubeletInNode(t *testing.T, version catalog.Version) func(args ...string) answer {
	node := testnode.Boot(t)
	node.InstallKubernetes(version.String())
	node.WriteFile(unparsable, "[[[ {\n")
	late := recipe{
		args: []string{
			"unshare", "--net", "timeout", "1m", "kubelet", "--fail-swap-on=false",
			"--image-credential-provider-config=" + unparsable, "--image-credential-provider-bin-dir=/tmp",
		},
		passed: "Failed to register CRI auth plugins",
	}
	return func(args ...string) answer {
		return late.read(args, node.Try(slices.Concat(late.args, args)...).Stderr)
	}
}
