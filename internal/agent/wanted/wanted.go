// Package wanted spells an intent out for one node: its settings and its files.
package wanted

import (
	"kubemoor/internal/agent/finding"
	"kubemoor/internal/agent/intent"
	"kubemoor/internal/agent/node"
	"kubemoor/internal/agent/observe"
	"kubemoor/internal/rootfs"
)

// Node is how the node should be.
type Node struct {
	Intent   *intent.Intent
	Target   node.Target
	Settings []node.Want
	Files    []File
	// Findings say which parts of the intent cannot be had.
	Findings finding.List
	// Impossible is set if that goes for the intent as a whole.
	Impossible bool
}

// Of spells the intent out. sources is the filesystem that the intent's file lies in.
func Of(in *intent.Intent, sources *rootfs.View, snapshot *observe.Snapshot) *Node {
	n := &Node{Intent: in, Target: in.Target(snapshot.Config.HasEmbedded())}
	if snapshot.Config.Unreadable {
		return n
	}
	var err error
	if n.Settings, err = snapshot.Distribution.Wants(snapshot.Config, n.Target); err != nil {
		n.Impossible = true
		n.Findings = append(n.Findings, finding.Fail(finding.IntentInvalid, in.At("controller"), err.Error(), "Choose another controller."))
		return n
	}
	n.addSuppliedFiles(sources, snapshot)
	n.addGuard(snapshot)
	return n
}

// Controller says who is to initialise the node at the version that it is judged at.
func (n *Node) Controller(snapshot *observe.Snapshot) node.Controller {
	return n.Target.ControllerAt(snapshot.Release.Version)
}
