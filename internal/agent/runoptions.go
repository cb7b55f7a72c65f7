package agent

import "time"

// RunOptions are the flags of the daemon.
type RunOptions struct {
	// Listen is the address of /metrics, /healthz and /readyz; empty for none.
	Listen string
	// Observe keeps the daemon from writing, whatever the intent says.
	Observe bool
	// Interval is the time between full checks when nothing is seen to change.
	Interval time.Duration
}
