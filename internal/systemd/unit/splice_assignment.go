package unit

import (
	"fmt"
	"strings"

	"kubemoor/internal/systemd/envfile"
	"kubemoor/internal/systemd/source"
)

// rewrite replaces the whole value, for when its quoting defeats a smaller edit.
func (a *assignment) rewrite(value string) edit {
	if a.entry != nil {
		return edit{a.envFile.File, []source.Splice{{Span: a.entry.Written, Text: envfile.Quote(value)}}}
	}
	return overwrite(a.item.written(), quoteItem(a.name+"="+value)).keepingContinuations()
}

// valueWith returns the value with texts in place of one of its words, or after
// the last if word is nil.
func (a *assignment) valueWith(word *token, texts ...string) string {
	var words []string
	for _, each := range splitValue(a.value) {
		if word != nil && each.from == word.from {
			words = append(words, texts...)
		} else {
			words = append(words, quoteWord(each.text.Value))
		}
	}
	if word == nil {
		words = append(words, texts...)
	}
	return strings.Join(words, " ")
}

// appends returns the ways to add a word to the value.
func (a *assignment) appends(text string) []edit {
	rewrite := a.rewrite(a.valueWith(nil, text))
	words := splitValue(a.value)
	if len(words) == 0 {
		return []edit{rewrite}
	}
	edits := words[len(words)-1].appends(text)
	if a.item != nil {
		// An item of one word may have done without quotes so far.
		extent := a.item.written().Extent()
		edits = append(edits, edit{a.directive.file.File, []source.Splice{
			source.Insert(extent.Start, `"`), source.Insert(extent.End, " "+text+`"`),
		}})
	}
	return append(edits, rewrite)
}

// removals returns the ways to remove the whole assignment.
func (a *assignment) removals() []edit {
	if a.entry != nil {
		file, span := a.envFile.File, source.Span{Start: a.entry.Start, End: a.entry.Written.End}
		return []edit{removeLines(file, span, false), {file, []source.Splice{{Span: span}}}}
	}
	if _, hasNext := a.item.nextStart(); hasNext || a.item.previousEnd > 0 {
		return a.item.removals()
	}
	// The line must go with its only item: an empty Environment= clears the list.
	return []edit{removeLines(a.directive.file.File, a.directive.line.Extent(), true), overwrite(a.directive.line, "")}
}

// quoteWord writes word so that it is one word of a $VAR.
func quoteWord(word string) string {
	if word != "" && !strings.ContainsAny(word, source.Whitespace+`"'\`) {
		return word
	}
	return `'` + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word) + `'`
}

// quoteItem writes text so that it is one item of Environment=.
func quoteItem(text string) string {
	out := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '%':
			out = append(out, "%%"...)
		case c < ' ':
			out = fmt.Appendf(out, `\x%02x`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}
