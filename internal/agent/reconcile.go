package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"kubemoor/internal/agent/apply"
	"kubemoor/internal/agent/catalog"
	"kubemoor/internal/agent/diagnose"
	"kubemoor/internal/agent/finding"
	"kubemoor/internal/agent/intent"
	"kubemoor/internal/agent/metrics"
	"kubemoor/internal/agent/plan"
	"kubemoor/internal/agent/state"
	"kubemoor/internal/agent/watch"
	"kubemoor/internal/rootfs"
)

const (
	// soon is the wait for something that no file or Node event announces.
	soon = 2 * time.Second
	// maxRetryWait bounds the wait after changes that could not be made.
	maxRetryWait = time.Minute
)

// reconcile runs the pipeline once, and returns how long to wait if nothing happens.
func (d *daemon) reconcile(ctx context.Context) time.Duration {
	change, again, err := d.examine(ctx)
	if err != nil {
		d.publish(nil, finding.List{finding.Fail(finding.NodeUnrecognized, rootfs.Place{}, err.Error(), "Check --root, and that the unit is installed.")}, false)
		return d.nextLook(nil, again)
	}
	enforcing := d.mayEnforce(change)
	d.publish(change, d.failure, enforcing)
	if !enforcing || time.Now().Before(d.retryAt) {
		return d.nextLook(change, again)
	}

	first := change
	change, err = d.converge(ctx, 0, true, func() (*Change, error) {
		if planned := first; planned != nil {
			first = nil
			return planned, nil
		}
		replanned, _, err := d.examine(ctx)
		return replanned, err
	})
	if change == nil || ctx.Err() != nil {
		return soon
	}
	d.account(change, err)
	if err != nil || len(change.Outcome.Written) > 0 || change.Outcome.Restarted {
		return 0
	}
	if len(change.Plan.Refusals) == 0 {
		d.metrics.Reconciled(time.Now())
	}
	return d.nextLook(change, again)
}

// examine assesses and plans, then watches whatever that has looked at. It
// reports whether a change may have slipped in before a watch was set.
func (d *daemon) examine(ctx context.Context) (change *Change, again bool, err error) {
	view := d.root.View()
	sources := d.source.view(view)
	in, problems, _ := d.source.read(sources, false) // it fails only if required
	if len(problems) == 0 {
		d.lastGood = in
	} else if d.lastGood == nil {
		d.lastGood, _ = accepted(view)
	}
	assessment, err := d.assess(ctx, view, sources, d.lastGood, problems)
	if err == nil {
		if change = assessment.plan(plan.Options{}); change.Want != nil {
			d.backoff.check(change, time.Now())
		}
	}
	trees := []watch.Tree{{Dir: d.root.Dir(), Inputs: view.Inputs()}}
	if sources != view {
		trees = append(trees, watch.Tree{Dir: d.source.root.Dir(), Inputs: sources.Inputs()})
	}
	again, watchErr := d.files.Follow(trees...)
	if watchErr != nil {
		d.Log.Warn("some files are not watched; the full check still covers them", zap.Error(watchErr))
	}
	return change, again, err
}

// mayEnforce reports whether this daemon is the one that writes.
func (d *daemon) mayEnforce(change *Change) bool {
	if d.Observe || change.Want == nil || change.Want.Intent.Mode == intent.Observe {
		d.releaseClaim()
		d.failure = nil
		return false
	}
	if d.claim != nil {
		return true
	}
	claim, err := state.ClaimDaemon(d.root)
	switch {
	case errors.Is(err, state.ErrBusy):
		d.failure = finding.List{finding.Warn(finding.ChangeRefused, rootfs.Place{Path: state.Dir},
			"another kubemoor daemon enforces on this node, so this one only reports", "Run either the DaemonSet or the systemd unit.")}
	case err != nil:
		d.failure = failed(err)
	default:
		d.claim, d.failure = claim, nil
	}
	return err == nil
}

func failed(err error) finding.List {
	return finding.List{finding.Fail(finding.ChangeFailed, rootfs.Place{}, err.Error(), "Remove the cause; kubemoor tries again by itself.")}
}

// account counts a change, and spaces out the retries of one that fails.
func (d *daemon) account(change *Change, err error) {
	if change.Want != nil {
		d.backoff.record(change, time.Now())
	}
	_, unhealthy := errors.AsType[*apply.UnhealthyError](err)
	d.metrics.Count(change.Outcome, err == nil, unhealthy)
	switch {
	case err == nil, unhealthy && change.Outcome.Undone:
		d.failures, d.failure = 0, nil
	// Someone else is writing: look again in a moment.
	case errors.Is(err, state.ErrBusy), errors.Is(err, rootfs.ErrChanged):
		d.retryAt = time.Now().Add(healthPoll)
		return
	default:
		d.retryAt = time.Now().Add(min(time.Second<<min(d.failures, 6), maxRetryWait))
		d.failures, d.failure = d.failures+1, failed(err)
	}
	for _, warning := range change.Outcome.Warnings {
		d.Log.Warn(warning)
	}
	if err != nil {
		d.Log.Error("the change failed", zap.Error(err))
	} else if len(change.Outcome.Written) > 0 || change.Outcome.Restarted {
		d.Log.Info("repaired", zap.Strings("files", change.Outcome.Written), zap.Bool("restarted", change.Outcome.Restarted), zap.Strings("notes", change.Plan.Warnings))
	}
}

func (d *daemon) nextLook(change *Change, again bool) time.Duration {
	if again {
		return 0
	}
	wait := d.Interval
	if untilRetry := time.Until(d.retryAt); untilRetry > 0 {
		wait = min(wait, untilRetry)
	}
	if change == nil {
		return wait
	}
	snapshot := change.Snapshot
	if _, isUp := snapshot.Running[catalog.Kubelet]; snapshot.Started && !isUp && !snapshot.Config.AwaitsJoin || snapshot.Pending {
		return min(wait, soon)
	}
	isWaiting := diagnose.Expect(snapshot).State(snapshot.Node) == diagnose.Waiting
	if isWaiting || len(d.failure) > 0 || len(change.Plan.Refusals) > 0 || change.Findings.Has(finding.RestartPending) {
		return min(wait, closeLook)
	}
	return wait
}

// publish hands the node's state to the metrics, and logs the findings that came or went.
func (d *daemon) publish(change *Change, more finding.List, enforcing bool) {
	status := metrics.Status{Enforcing: enforcing}
	if change != nil {
		status.Snapshot, status.Want = change.Snapshot, change.Want
		more = slices.Concat(more, change.Findings)
		if enforcing {
			more = append(more, change.Plan.Refusals...)
		} else if len(d.failure) == 0 {
			d.metrics.Reconciled(time.Now())
		}
	}
	status.Findings = more.Sorted()
	d.metrics.Set(status)
	d.pulse.ready()

	current := map[finding.Finding]bool{}
	for _, found := range status.Findings {
		if current[found] = true; !d.reported[found] {
			d.Log.Warn(found.Message, zap.String("finding", string(found.ID)), zap.String("severity", string(found.Severity)),
				zap.Stringer("source", found.Source), zap.String("fix", found.Fix))
		}
	}
	for found := range d.reported {
		if !status.Findings.Has(found.ID) {
			d.Log.Info("resolved", zap.String("finding", string(found.ID)), zap.Stringer("source", found.Source))
		}
	}
	d.reported = current
}
