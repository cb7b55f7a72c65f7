package cloudconfig

import (
	"slices"

	"kubemoor/internal/rootfs"
)

// checker gathers the report of one Check.
type checker struct {
	view   *rootfs.View
	req    Request
	report Report
	counts map[severity]int
}

type severity bool

const (
	failure severity = false
	warning severity = true
)

func warningIf(unsure bool) severity { return severity(unsure) }

// The wrong file in place of a cloud config would give a problem per line.
const maxProblemsPerSeverity = 20

// add records a problem once, however many settings lead to it.
func (c *checker) add(kind Kind, level severity, at rootfs.Place, message, fix string) {
	problem := Problem{Kind: kind, At: at, Message: message, Fix: fix, Warning: level == warning}
	if c.counts[level] < maxProblemsPerSeverity && !slices.Contains(c.report.Problems, problem) {
		c.counts[level]++
		c.report.Problems = append(c.report.Problems, problem)
	}
}

func (c *checker) invalid(level severity, at rootfs.Place, message, fix string) {
	c.add(Invalid, level, at, message, fix)
}

func (c *checker) reported(at rootfs.Place) bool {
	return slices.ContainsFunc(c.report.Problems, func(p Problem) bool { return p.At == at })
}
