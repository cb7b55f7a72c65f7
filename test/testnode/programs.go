//go:build linux

package testnode

import (
	_ "embed"
	"os/exec"
	"path/filepath"
)

//go:embed scripts/binaries.sh
var binariesScript string

// Programs returns the host directory that holds the programs of a Kubernetes
// version, and the path of etcd.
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
