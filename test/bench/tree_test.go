//go:build e2e

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

const (
	envFile       = "/etc/default/kubelet"
	intentFile    = "/etc/kubemoor/config.yaml"
	cloudSource   = "/etc/kubemoor/cloud.conf"
	cloudConfig   = "/etc/kubernetes/cloud.conf"
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	flagsFile     = "/var/lib/kubelet/kubeadm-flags.env"
	dropIns       = "/etc/systemd/system/kubelet.service.d"
)

// workerFiles are those of a kubeadm worker on OpenStack before the first apply, but for its unit.
func workerFiles() map[string]string {
	return map[string]string{
		envFile:   "KUBELET_EXTRA_ARGS=--max-pods=50\n",
		flagsFile: "KUBELET_KUBEADM_ARGS=\"--v=0\"\n",
		kubeletConfig: "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: cgroupfs\n" +
			"failSwapOn: false\nimageGCHighThresholdPercent: 100\nevictionHard:\n  memory.available: 0%\n",
		intentFile: "apiVersion: kubemoor.io/v1\nkind: NodeCloudConfig\nprovider: openstack\n" +
			"cloudConfig: {fromFile: cloud.conf}\nbackoff: {repairs: 1000000}\n",
		cloudSource: "[Global]\nauth-url=https://keystone.invalid/v3\nregion=one\n" +
			"application-credential-id=made-up\napplication-credential-secret=made-up\n",
	}
}

// tree is a scratch root on this machine's disk.
type tree string

// newTree holds the test node's kubelet unit and these files.
func newTree(t *testing.T, files map[string]string) tree {
	t.Helper()
	root := tree(t.TempDir())
	check(t, os.CopyFS(root.path("/usr"), os.DirFS("../testnode/files/usr")))
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(root.path(name)), 0o755))
		check(t, os.WriteFile(root.path(name), []byte(text), 0o644))
	}
	return root
}

// newAppliedTree leaves apply nothing to do.
func newAppliedTree(t *testing.T, files map[string]string) tree {
	t.Helper()
	root := newTree(t, files)
	output(t, root.command("apply")...)
	requireNoChange(t, output(t, append(root.command("apply"), "-o", "json")...))
	return root
}

func requireNoChange(t *testing.T, report string) {
	t.Helper()
	if change := decode[struct {
		Written   []string
		Restarted bool
	}](t, report); len(change.Written) > 0 || change.Restarted {
		t.Fatalf("apply still had something to do: %s", report)
	}
}

func (root tree) path(name string) string { return filepath.Join(string(root), name) }

func (root tree) command(name string) []string {
	return []string{kubemoor, name, "--root=" + string(root), "--kubernetes-version=1.34.3"}
}

// read gives the mode and content of each file outside kubemoor's state.
func (root tree) read(t *testing.T) map[string]string {
	t.Helper()
	files, disk := map[string]string{}, os.DirFS(string(root))
	check(t, fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "var/lib/kubemoor" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		text, err := fs.ReadFile(disk, name)
		files["/"+name] = fmt.Sprintf("%v %s", info.Mode(), text)
		return err
	}))
	return files
}
