package node

import (
	"slices"
	"time"

	"kubemoor/internal/model/catalog"
)

// Process is a process on the node.
type Process struct {
	PID     int
	Name    string
	Args    []string
	Started time.Time
	// InContainer is set if it has a PID namespace of its own.
	InContainer bool
	// Replaced is set if its executable has been replaced on disk since.
	Replaced bool
}

// Running is what a component runs with now.
type Running struct {
	Process Process
	// Settings is nil if the process does not show them.
	Settings Settings
	// Open names the settings that cannot be told from this process.
	Open []string
}

// Knows reports whether the running value of a setting can be told.
func (r Running) Knows(name string) bool { return r.Settings != nil && !slices.Contains(r.Open, name) }

// RunningSet holds the components that have a process.
type RunningSet map[catalog.Component]Running

// clockSlack covers the kernel's rounding of a start time to ticks.
const clockSlack = 20 * time.Millisecond

// StartedAfter reports whether the process has seen a file last changed at then.
func (p Process) StartedAfter(then time.Time) bool { return p.Started.Add(clockSlack).After(then) }

// Oldest returns the longest-running process that match accepts.
func Oldest(processes []Process, match func(Process) bool) (Process, bool) {
	var oldest Process
	for _, process := range processes {
		if match(process) && (oldest.PID == 0 || process.Started.Before(oldest.Started)) {
			oldest = process
		}
	}
	return oldest, oldest.PID != 0
}
