package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"kubemoor/internal/agent/apply"
	"kubemoor/internal/agent/plan"
	"kubemoor/internal/format/redact"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/rootfs"
)

// Plan is the result of kubemoor plan. Its JSON form is a contract.
type Plan struct {
	Changes []FileChange `json:"changes"`
	// Restarts names the unit, and the static pods that the kubelet recreates.
	Restarts []string `json:"restarts"`
	Refused  bool     `json:"refused"`
	// Findings are the refusals, and the parts of the intent that cannot be had.
	Findings finding.List `json:"findings"`
	Notes    []string     `json:"notes"`
}

// FileChange is one file's edit.
type FileChange struct {
	Path string `json:"path"`
	Diff string `json:"diff"`
}

// NewPlan gathers the report.
func NewPlan(p *plan.Plan, findings finding.List) *Plan {
	report := &Plan{
		Changes: []FileChange{}, Restarts: []string{}, Refused: len(p.Refusals) > 0,
		Findings: slices.Concat(p.Refusals, findings).Sorted(), Notes: append([]string{}, p.Warnings...),
	}
	for _, stage := range p.Stages {
		for _, change := range stage.Changes {
			report.Changes = append(report.Changes, FileChange{change.Path, Diff(change, p.Hidden[change.Path])})
		}
		if stage.Restart {
			report.Restarts = append(report.Restarts, p.Unit)
			continue
		}
		for _, pod := range stage.Await {
			report.Restarts = append(report.Restarts, string(pod))
		}
	}
	return report
}

// Text implements Report.
func (p *Plan) Text() string {
	var out strings.Builder
	p.writeDiffs(&out)
	switch {
	case p.Refused:
		out.WriteString("Refused: nothing would be changed.\n")
	case len(p.Restarts) > 0:
		out.WriteString("Restarts, in order: " + strings.Join(p.Restarts, ", ") + "\n")
	case len(p.Changes) > 0:
		out.WriteString("No restart.\n")
	default:
		out.WriteString("Nothing to change.\n")
	}
	p.writeRest(&out)
	return out.String()
}

func (p *Plan) writeDiffs(out *strings.Builder) {
	for _, change := range p.Changes {
		out.WriteString(change.Diff + "\n")
	}
}

func (p *Plan) writeRest(out *strings.Builder) {
	if len(p.Findings) > 0 {
		out.WriteString("\n")
	}
	WriteFindings(out, p.Findings)
	writeNotes(out, p.Notes)
}

// Diff is a unified diff with secrets masked. It has no context lines, since
// those are where a token in a form that we do not know would show.
func Diff(change rootfs.Change, hidden bool) string {
	from, to, before, after := "/dev/null", "/dev/null", "", ""
	if change.Before != nil {
		from, before = change.Path, string(change.Before.Data)
	}
	if change.After != nil {
		to, after = change.Path, string(change.After.Data)
	}
	header := fmt.Sprintf("--- %s\n+++ %s\n", from, to)
	if change.Before != nil && change.After != nil && change.Before.Mode != change.After.Mode {
		header += fmt.Sprintf("mode %04o becomes %04o\n", uint32(change.Before.Mode), uint32(change.After.Mode))
	}
	if before == after {
		return header
	}
	const notShown = "(the content is not shown)\n"
	if hidden {
		return header + notShown
	}
	// Whole files are masked, since a secret's name may stand on the line above it.
	before, after = redact.Line(before), redact.Line(after)
	if before == after {
		return header + notShown
	}
	return header + hunks(before, udiff.Lines(before, after))
}

// hunks words whole-line edits. The library's own hunks misnumber a side that has no lines.
func hunks(before string, edits []udiff.Edit) string {
	var out strings.Builder
	done, oldLine, newLine := 0, 0, 0
	for i := 0; i < len(edits); i++ {
		edit := edits[i]
		for ; i+1 < len(edits) && edits[i+1].Start == edit.End; i++ {
			edit.End, edit.New = edits[i+1].End, edit.New+edits[i+1].New
		}
		kept := strings.Count(before[done:edit.Start], "\n")
		oldLine, newLine, done = oldLine+kept, newLine+kept, edit.End
		oldRange, removed := side("-", before[edit.Start:edit.End], &oldLine)
		newRange, added := side("+", edit.New, &newLine)
		fmt.Fprintf(&out, "@@ %s %s @@\n%s%s", oldRange, newRange, removed, added)
	}
	return out.String()
}

// side returns one half of a hunk that follows line, and moves line past it.
func side(sign, text string, line *int) (span, body string) {
	var out strings.Builder
	count := 0
	for each := range strings.Lines(text) {
		count++
		out.WriteString(sign + each)
		if !strings.HasSuffix(each, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
	span = fmt.Sprint(sign, *line+min(count, 1))
	if *line += count; count != 1 {
		span += fmt.Sprint(",", count)
	}
	return span, out.String()
}

// Outcome is the result of apply, rollback and uninstall. Its JSON form is a contract.
type Outcome struct {
	*Plan
	// Written lists the files that are now different.
	Written   []string `json:"written"`
	Restarted bool     `json:"restarted"`
	Undone    bool     `json:"undone"`
	Error     string   `json:"error,omitempty"`
}

// NewOutcome gathers the report. findings are those that remain afterwards.
func NewOutcome(p *plan.Plan, outcome apply.Outcome, findings finding.List, err error) *Outcome {
	report := &Outcome{Plan: NewPlan(p, findings), Written: []string{}, Restarted: outcome.Restarted, Undone: outcome.Undone}
	report.Notes = append(report.Notes, outcome.Warnings...)
	if !outcome.Undone {
		report.Written = append(report.Written, outcome.Written...)
	}
	if err != nil {
		report.Error = err.Error()
	}
	return report
}

// Text implements Report. The error is left to standard error.
func (o *Outcome) Text() string {
	var out strings.Builder
	if o.Refused {
		out.WriteString("Refused: nothing was changed.\n")
	} else {
		o.writeDiffs(&out)
	}
	for _, path := range o.Written {
		out.WriteString("Changed " + path + "\n")
	}
	switch {
	case o.Undone:
		out.WriteString("The files are back as they were.\n")
	case o.Refused || o.Error != "":
	case o.Restarted:
		out.WriteString("Restarted, and it has stayed healthy.\n")
	case len(o.Written) == 0:
		out.WriteString("Nothing to change.\n")
	}
	o.writeRest(&out)
	return out.String()
}
