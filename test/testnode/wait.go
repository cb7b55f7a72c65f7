//go:build linux

package testnode

import "time"

const (
	// Generous, as only a failing test waits this long.
	defaultTimeout = 2 * time.Minute
	pollInterval   = 100 * time.Millisecond
)

// Eventually waits up to two minutes for check to return nil. Its error should
// say what it saw instead: the last one is shown if the wait fails.
func (n *Node) Eventually(description string, check func() error) {
	n.t.Helper()
	n.Within(defaultTimeout, description, check)
}

// Within is Eventually with a limit of its own.
func (n *Node) Within(limit time.Duration, description string, check func() error) {
	n.t.Helper()
	start := time.Now()
	if err := poll(limit, check); err != nil {
		n.t.Fatalf("waited %v in vain until %s: %v", limit, description, err)
	}
	n.t.Logf("%s (after %v)", description, since(start))
}

// Consistently requires check to return nil for the whole of a period.
func (n *Node) Consistently(period time.Duration, description string, check func() error) {
	n.t.Helper()
	for start := time.Now(); ; time.Sleep(pollInterval) {
		last := time.Since(start) >= period
		if err := check(); err != nil {
			n.t.Fatalf("after %v of %v it is not true that %s: %v", since(start), period, description, err)
		}
		if last {
			n.t.Logf("%s (for %v)", description, period)
			return
		}
	}
}

// poll repeats check until it returns nil or the time is up.
func poll(limit time.Duration, check func() error) error {
	for start := time.Now(); ; {
		began := time.Now()
		err := check()
		if err == nil || time.Since(start) >= limit {
			return err
		}
		// A costly check rests as long as it ran, leaving the CPU to the node.
		time.Sleep(min(max(pollInterval, time.Since(began)), time.Second))
	}
}

func since(start time.Time) time.Duration {
	return time.Since(start).Round(10 * time.Millisecond)
}
