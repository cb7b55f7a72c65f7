package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestClusterScripts covers what the cluster commands do before they connect.
func TestClusterScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/cluster"})
}
