package kubelet

import (
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
)

const (
	unitFile     = "/etc/systemd/system/kubelet.service"
	configFile   = "/var/lib/kubelet/config.yaml"
	manifestFile = "/etc/kubernetes/manifests/kube-controller-manager.yaml"

	configHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	podHeader    = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n"
)

var release = node.Release{Version: catalog.Minor(34), Given: true}

func runs(args string) string {
	return "[Service]\nExecStart=/usr/bin/kubelet --config=" + configFile + " " + args + "\n"
}

func newRoot(t testing.TB, files roottest.Files) *rootfs.Root {
	t.Helper()
	return roottest.New(t, roottest.Files{unitFile: runs(""), configFile: configHeader + "staticPodPath: /etc/kubernetes/manifests\n"}, files)
}
