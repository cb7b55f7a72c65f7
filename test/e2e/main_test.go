//go:build e2e

// Package e2e runs kubemoor on nodes with real systemd and Kubernetes.
package e2e

import (
	"fmt"
	"os"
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
