package announce

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubemoor/internal/agent/diagnose/cause"
	"kubemoor/internal/cluster"
	"kubemoor/internal/model/finding"
)

type recorder struct {
	conditions []cluster.Condition
	reasons    []string
	err        error
}

func (r *recorder) SetCondition(_ context.Context, _ string, condition cluster.Condition, _ time.Time) error {
	r.conditions = append(r.conditions, condition)
	return r.err
}

func (r *recorder) Record(_ context.Context, _ string, event cluster.Event, _ time.Time) error {
	r.reasons = append(r.reasons, event.Reason)
	return nil
}

func reportOf(message string) Report {
	return Report{NextMinor: NotReady, Expect: cause.Expectation{Known: true, External: true, Provider: "aws"}, Findings: finding.List{
		{ID: finding.CCMMissing, Severity: finding.Error, Message: message, Fix: "Install it."},
	}}
}

func TestReportSurvivesTheCondition(t *testing.T) {
	for _, message := range []string{"plain", "a value [kubemoor findings=drift:error external=false]"} {
		got, _ := Read(&cluster.Node{Condition: reportOf(message).Condition()})
		if diff := cmp.Diff(reportOf(message), got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestConditionIsShortAndHoldsNoSecret(t *testing.T) {
	message := reportOf("--token=hunter2\n" + strings.Repeat("é", 5000)).Condition().Message
	if strings.Contains(message, "hunter2") || len(message) > 1024 || message != strings.ToValidUTF8(message, "") {
		t.Errorf("got %q", message)
	}
}

func TestReadSkipsWhatItDoesNotKnow(t *testing.T) {
	got, _ := Read(&cluster.Node{Condition: cluster.Condition{Message: "x [kubemoor findings=new:error,drift:odd,drift:error,drift:error next-minor=x more=1]"}})
	if len(got.Findings) != 1 || got.Findings[0].ID != finding.Drift || got.NextMinor != ReadyUnknown || got.Expect.Known {
		t.Errorf("got %+v", got)
	}
}

func TestAnnounceRetriesAFailureButNeverFights(t *testing.T) {
	var announcer Announcer
	writer, node, now := &recorder{err: errors.New("down")}, &cluster.Node{UID: "1"}, time.Now()
	if announcer.Announce(t.Context(), writer, node, reportOf("a"), now) == nil {
		t.Error("the failure was not reported")
	}
	writer.err = nil
	// The Node never shows the condition, as if another agent overwrote it.
	for minute := range 30 {
		if err := announcer.Announce(t.Context(), writer, node, reportOf("a"), now.Add(time.Duration(minute+1)*time.Minute)); err != nil {
			t.Fatal(err)
		}
	}
	if len(writer.conditions) != 2 || !cmp.Equal(writer.reasons, []string{"CCMMissing"}) {
		t.Errorf("got %+v", writer)
	}
}
