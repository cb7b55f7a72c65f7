//go:build e2e

package bench

import (
	"fmt"
	"path"
	"strconv"
	"testing"
)

// repairTimes is the output of probe edit.
type repairTimes struct {
	Total, Work []float64
	Stages      [][]float64
}

func measureRepairs(t *testing.T, probe string, w *worker) {
	edits := strconv.Itoa(size(1000, 10))
	edit := func(root tree, marks ...string) repairTimes {
		return decode[repairTimes](t, output(t, append([]string{probe, "edit", edits, root.path(envFile), root.path(intentFile)}, marks...)...))
	}
	bare, kept := newAppliedTree(t, workerFiles()), newAppliedTree(t, workerFiles())
	background(t, probe, "restore", bare.path(envFile), bare.path(intentFile))
	background(t, kept.command("run")...)
	floor, onDisk := edit(bare), edit(kept, kept.path("/var/lib/kubemoor/journal"), kept.path(path.Dir(envFile)))

	w = w.in(t)
	undisturbed := w.NotRestarted("kubelet")
	live := decode[repairTimes](t, w.Run(nodeProbe, "edit", edits, envFile, intentFile))
	w.Require("no repair restarted the kubelet", undisturbed)

	what := fmt.Sprintf("Edit to repair, p99 of %s, ", edits)
	results.bound(what+"on disk", milliseconds(percentile(onDisk.Total, 99), ""), milliseconds(percentile(floor.Total, 99), "bare loop").String(), 100)
	results.bound(what+"live node", milliseconds(percentile(live.Total, 99), ""), "", 100)
	results.compare(t, "The work of a repair, median, on disk", milliseconds(median(onDisk.Work), ""), milliseconds(median(floor.Work), "bare loop"), 3)
	decided, journalled := median(onDisk.Stages[0]), median(onDisk.Stages[1])
	results.add(row{what: "Of that work", ours: fmt.Sprintf("%s to read, plan and prove, %s for the backup, %s to write",
		milliseconds(decided, ""), milliseconds(journalled-decided, ""), milliseconds(median(onDisk.Work)-journalled, ""))})
}
