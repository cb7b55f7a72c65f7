//go:build linux

package testnode

import (
	"os/exec"
	"path/filepath"
)

// Programs returns the directory that holds the programs of a Kubernetes
// version, and the path of etcd, for tests that need no whole node.
func Programs(version string) (kubernetes, etcd string, err error) {
	root, err := rootfs()
	if err != nil {
		return "", "", err
	}
	kubernetes, err = cached("kubernetes-"+version, binariesScript, func(dir string) error {
		return runOnHost(exec.Command("sh", "-c", binariesScript, "binaries", dir, version))
	})
	return kubernetes, filepath.Join(root, "usr/bin/etcd"), err
}

// CCMProgram returns the path of the cloud controller manager in test/ccm.
func CCMProgram() (string, error) { return buildCCM() }
