package unit

import (
	"slices"
	"strings"

	"kubemoor/internal/systemd/source"
)

// overwrite puts text in place of the bytes that gave old. Quotes and comments
// between those bytes belong to an outer layer, and stay.
func overwrite(old source.Text, text string) edit {
	var splices []source.Splice
	for i := range len(old.Value) {
		origin, last := old.Origin(i), len(splices)-1
		if last >= 0 && (origin.Start <= splices[last].End || onlyContinues(old.File.Data[splices[last].End:origin.Start])) {
			splices[last].End = origin.End
			continue
		}
		splices = append(splices, source.Splice{Span: origin, Text: text})
		text = ""
	}
	return edit{old.File, splices}
}

// keepingContinuations spares each backslash that carries a line past a comment.
func (e edit) keepingContinuations() edit {
	splices := slices.Clone(e.splices)
	for i := range splices[:len(splices)-1] {
		if rest := e.file.Data[splices[i].End-1:]; rest[0] == '\\' && (rest[1] == '\n' || rest[1] == '\r') {
			splices[i].End--
		}
	}
	return edit{e.file, splices}
}

// keepingCRLF spares the CR of a line end. systemd lets a backslash quote it,
// which makes it a part of the value that is being replaced.
func (e edit) keepingCRLF() edit {
	splices := slices.Clone(e.splices)
	for i, splice := range splices {
		if splice.Start < splice.End && strings.HasPrefix(e.file.Data[splice.End-1:], "\r\n") {
			splices[i].End--
		}
	}
	return edit{e.file, splices}
}

func onlyContinues(gap string) bool { return strings.Trim(gap, "\\\r\n") == "" }

func insert(file *source.File, offset int, text string) edit {
	return edit{file, []source.Splice{source.Insert(offset, text)}}
}

// replacements returns the ways to turn the word into text.
func (t *token) replacements(text string) []edit {
	var edits []edit
	// Changing only what follows "=" keeps the quotes of --flag="value".
	kept := 0
	if name, _, ok := strings.Cut(text, "="); ok && strings.HasPrefix(t.text.Value, name+"=") && len(t.text.Value) > len(name)+1 {
		kept = len(name) + 1
	}
	if t.text.Value != "" {
		if inner := overwrite(t.text.From(kept), text[kept:]); len(inner.splices) == 1 {
			edits = append(edits, inner)
		}
	}
	whole := overwrite(t.written(), text)
	return append(edits, whole, whole.keepingContinuations())
}

// removals returns the ways to remove the word along with one of its gaps.
func (t *token) removals() []edit {
	file := t.parent.File
	next, hasNext := t.nextStart()
	hasPrevious := t.previousEnd > 0
	var edits []edit
	line, continued, alone := t.ownLine()
	switch {
	case alone && (continued || hasNext):
		edits = append(edits, edit{file, []source.Splice{{Span: line}}})
	case alone && hasPrevious:
		// Comments may lie between the last line and the backslash that leads to it.
		if gap := overwrite(t.parent.Slice(t.previousEnd, t.to), ""); len(gap.splices) > 1 {
			gap.splices[len(gap.splices)-1].Span = line
			edits = append(edits, gap)
		}
	}
	followsOnLine := hasPrevious && t.parent.Origin(t.previousEnd-1).End > line.Start
	if hasNext && !followsOnLine {
		erased := overwrite(t.parent.Slice(t.from, next), "")
		edits = append(edits, erased, erased.keepingContinuations())
	}
	erased := overwrite(t.parent.Slice(t.previousEnd, t.to), "")
	return append(edits, erased, erased.keepingContinuations())
}

// ownLine returns the physical line on which the word starts, whether a
// backslash follows the word, and whether the line holds nothing else.
func (t *token) ownLine() (line source.Span, continued, alone bool) {
	file, extent := t.parent.File, t.written().Extent()
	line = file.Line(extent.Start)
	if extent.End > line.End {
		return line, false, false
	}
	before := strings.Trim(file.Data[line.Start:extent.Start], source.Whitespace)
	after := strings.Trim(file.Data[extent.End:line.End], source.Whitespace)
	return line, after == `\`, before == "" && (after == "" || after == `\`)
}

// appends returns the ways to add text after the word: on a line of its own if
// the word has one, else on the same line.
func (t *token) appends(text string) []edit {
	file, extent := t.parent.File, t.written().Extent()
	var edits []edit
	if line, _, alone := t.ownLine(); alone {
		indent := file.Data[line.Start:extent.Start]
		edits = append(edits, insert(file, extent.End, ` \`+file.LineEnd()+indent+text))
	}
	// A stray backslash at the end of the word would quote the blank unless doubled.
	return append(edits, insert(file, extent.End, " "+text), insert(file, extent.End, `\ `+text))
}

// appendLines adds lines to a file, in the style of its line ends.
func appendLines(file *source.File, lines ...string) edit {
	end := file.LineEnd()
	text := strings.Join(lines, end)
	// A blank line ends whatever a final backslash continues.
	if strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(file.Data, "\n"), "\r"), `\`) {
		text = end + text
	}
	if file.Data == "" || strings.HasSuffix(file.Data, "\n") {
		text += end
	} else {
		text = end + text
	}
	return insert(file, len(file.Data), text)
}

// removeLines deletes the physical lines that span touches, except for comments
// if keepComments is set. A file without a final line end stays without one.
func removeLines(file *source.File, span source.Span, keepComments bool) edit {
	var splices []source.Splice
	for start := file.Line(span.Start).Start; start < span.End; start = file.Line(start).End {
		line := file.Line(start)
		if keepComments && isComment(file.Data[line.Start:line.End]) {
			continue
		}
		if last := len(splices) - 1; last >= 0 && splices[last].End == line.Start {
			splices[last].End = line.End
		} else {
			splices = append(splices, source.Splice{Span: line})
		}
	}
	if last := len(splices) - 1; last >= 0 && file.Data[splices[last].End-1] != '\n' {
		splices[last].Start = len(strings.TrimSuffix(file.Data[:splices[last].Start], file.LineEnd()))
	}
	return edit{file, splices}
}
