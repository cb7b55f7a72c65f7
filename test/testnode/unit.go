//go:build linux

package testnode

import (
	"fmt"
	"strconv"
	"strings"
)

// Unit is the state of a systemd service at one moment.
type Unit struct {
	ActiveState  string
	SubState     string
	InvocationID string   // new at every start, whoever ordered it
	MainPID      int      // as the node numbers it; 0 if there is no process
	NRestarts    int      // automatic ones; a restart by order in a crash loop does not reset it
	Argv         []string // of the main process; nil if there is none
}

// Unit returns the state of a service.
func (n *Node) Unit(name string) Unit {
	n.t.Helper()
	properties := map[string]string{}
	for line := range strings.Lines(n.Run("systemctl", "show", "--property=LoadState,ActiveState,SubState,InvocationID,MainPID,NRestarts", name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[key] = value
	}
	// systemd describes a mistyped name as a service that is not running.
	if properties["LoadState"] == "not-found" {
		n.t.Fatalf("the node has no unit %q", name)
	}
	unit := Unit{ActiveState: properties["ActiveState"], SubState: properties["SubState"], InvocationID: properties["InvocationID"]}
	var err error
	unit.MainPID, err = strconv.Atoi(properties["MainPID"])
	n.must(err)
	unit.NRestarts, err = strconv.Atoi(properties["NRestarts"])
	n.must(err)

	if unit.MainPID != 0 {
		// The process may have ended since, which leaves the output empty.
		if cmdline := n.Try("cat", fmt.Sprintf("/proc/%d/cmdline", unit.MainPID)).Stdout; cmdline != "" {
			unit.Argv = strings.Split(strings.TrimSuffix(cmdline, "\x00"), "\x00")
		}
	}
	return unit
}

// StartService writes a service's unit file, then starts or restarts it.
func (n *Node) StartService(name, unitFile string) {
	n.t.Helper()
	n.WriteFile("/etc/systemd/system/"+name+".service", unitFile)
	n.Run("systemctl", "daemon-reload")
	n.Run("systemctl", "restart", name)
}

// Journal returns all that a unit has logged, and that systemd has said of it.
func (n *Node) Journal(unit string) string {
	n.t.Helper()
	n.Run("journalctl", "--sync")
	return n.Run("journalctl", "--quiet", "--output=cat", "--unit="+unit)
}

// CrashLooping is a check that systemd restarts a service twice more from now.
// Earlier restarts may belong to a fault that has been repaired since.
func (n *Node) CrashLooping(name string) func() error {
	n.t.Helper()
	before := n.Unit(name).NRestarts
	return func() error {
		unit := n.Unit(name)
		before = min(before, unit.NRestarts) // systemd may have reset the count
		if restarts := unit.NRestarts - before; restarts < 2 {
			return fmt.Errorf("%s is %s after %d more restarts", name, unit.SubState, restarts)
		}
		return nil
	}
}

// NotRestarted is a check that a service still has the process that it has now.
func (n *Node) NotRestarted(name string) func() error {
	n.t.Helper()
	before := n.Unit(name)
	if before.MainPID == 0 {
		n.t.Fatalf("%s is not running: %+v", name, before)
	}
	return func() error {
		if now := n.Unit(name); now.InvocationID != before.InvocationID || now.MainPID != before.MainPID {
			return fmt.Errorf("%s was %+v and is now %+v", name, before, now)
		}
		return nil
	}
}
