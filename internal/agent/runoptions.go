package agent

import "time"

// RunOptions are the flags of the daemon.
type RunOptions struct {
	// Listen, WebConfig and Textfile are as in export.Options.
	Listen, WebConfig, Textfile string
	// Observe keeps the daemon from writing, whatever the intent says.
	Observe bool
	// Interval is the time between full checks when nothing is seen to change.
	Interval time.Duration
}
