//go:build linux

package testnode

import (
	"fmt"
	"strconv"
	"strings"
)

// Get fetches a URL from inside the node. A status of 400 or more is an error.
func (n *Node) Get(url string) (string, error) {
	n.t.Helper()
	result := n.Try("curl", "--silent", "--show-error", "--fail-with-body", "--max-time", "5", url)
	return result.Stdout, result.Err()
}

// MetricIs is a check that the page at url gives a series a value. The series is
// written as the page has it, with all its labels: `name{a="x",b="y"}`.
func (n *Node) MetricIs(url, series string, want float64) func() error {
	name, _, _ := strings.Cut(series, "{")
	return func() error {
		page, err := n.Get(url)
		if err != nil {
			return err
		}
		var similar strings.Builder
		for line := range strings.Lines(page) {
			if text, found := strings.CutPrefix(line, series+" "); found {
				if got, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && got == want {
					return nil
				}
			}
			if strings.HasPrefix(line, name) {
				similar.WriteString(line)
			}
		}
		return fmt.Errorf("want %s %v; under that name the page has:\n%s", series, want, &similar)
	}
}

// LintMetrics requires promtool to find no fault with the page at url.
func (n *Node) LintMetrics(url string) {
	n.t.Helper()
	page, err := n.Get(url)
	n.must(err)
	if page == "" {
		n.t.Fatalf("%s serves no metrics", url)
	}
	n.pipe(strings.NewReader(page), "promtool", "check", "metrics")
}
