//go:build linux

package testnode

import _ "embed"

//go:embed scripts/state.sh
var stateScript string

// logState adds the end of the node's logs to the output of a failed test.
func (n *Node) logState() {
	state := n.Try("sh", "-c", stateScript)
	n.t.Logf("the node at the end of the test:\n%s%s", state.Stdout, state.Stderr)
}
