//go:build e2e

package bench

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// figure is a number with its unit, and for a peer also what it is of.
type figure struct {
	value    float64
	unit, of string
}

func milliseconds(seconds float64, of string) figure { return figure{seconds * 1000, "ms", of} }

func (f figure) String() string {
	text := strings.TrimSpace(number(f.value) + " " + f.unit)
	if f.of != "" {
		return f.of + ": " + text
	}
	return text
}

func number(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

type row struct{ what, ours, peer, ratio, target, verdict string }

func (r row) String() string {
	return "| " + strings.Join([]string{r.what, r.ours, r.peer, r.ratio, r.target, r.verdict}, " | ") + " |\n"
}

type table []row

func (t *table) add(r row) {
	fmt.Print(r)
	*t = append(*t, r)
}

// compare adds a figure that should be at most limit times its peer's.
func (t *table) compare(test *testing.T, what string, ours, peer figure, limit float64) {
	test.Helper()
	if !(ours.value > 0 && peer.value > 0) {
		test.Fatalf("%s was not measured: %v beside %v", what, ours, peer)
	}
	ratio := ours.value / peer.value
	shown, target := number(ratio)+"x", "at most "+number(limit)+"x"
	if limit < 0.1 {
		shown, target = number(1/ratio)+"x faster", "at least "+number(1/limit)+"x faster"
	}
	t.add(row{what, ours.String(), peer.String(), shown, target, verdict(ratio <= limit)})
}

// bound adds a figure that has a limit of its own.
func (t *table) bound(what string, ours figure, beside string, limit float64) {
	t.add(row{what, ours.String(), beside, "", "at most " + figure{limit, ours.unit, ""}.String(), verdict(ours.value <= limit)})
}

func verdict(isMet bool) string {
	if isMet {
		return "met"
	}
	return "**missed**"
}

func (t *table) markdown(isComplete bool) string {
	var text strings.Builder
	if isShort {
		text.WriteString("\nSMOKE RUN: these figures mean nothing.\n")
	}
	if !isComplete {
		text.WriteString("\nINCOMPLETE: a measurement failed; see above.\n")
	}
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	model := strings.TrimPrefix(regexp.MustCompile(`model name\s*: .*`).FindString(string(cpus)), "model name\t: ")
	fmt.Fprintf(&text, "\nMeasured on %d %s cores (%s), built with %s.\n\n", runtime.NumCPU(), runtime.GOARCH, model, runtime.Version())
	text.WriteString(row{"what", "kubemoor", "peer or floor", "ratio", "target", "result"}.String() + "|---|---|---|---|---|---|\n")
	for _, r := range *t {
		text.WriteString(r.String())
	}
	return text.String() + "\n"
}

// percentile is by nearest rank.
func percentile(samples []float64, percent float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(float64(len(samples))*percent/100))-1]
}

func median(samples []float64) float64 { return percentile(samples, 50) }
