//go:build e2e

// Package e2e runs kubemoor on nodes with real systemd and Kubernetes.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"kubemoor/test/testnode"
)

func TestMain(m *testing.M) {
	if err := testnode.Prepare(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot run test nodes (see docs/test-node.md):\n%v\n", err)
		os.Exit(1)
	}
	m.Run()
}

// installHelper builds a program in testdata, and puts it on the node's path.
func installHelper(t *testing.T, node *testnode.Node, name string) {
	t.Helper()
	binary := filepath.Join(t.TempDir(), name)
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./testdata/"+name)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", name, err, output)
	}
	node.Install(binary, "/usr/local/bin/"+name)
}
