package yamlfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Each edit returns the whole new text and leaves the File as it is. It fails
// unless that text parses to the old values with just this one change.

// Replace gives a scalar new text, in the quotes that it has.
func (f *File) Replace(scalar *Node, text string) ([]byte, error) {
	start, end, err := f.span(scalar)
	if err != nil {
		return nil, err
	}
	return f.checked(f.splice(start, end, quoteLike(scalar, text, f.inFlow(scalar))), scalar, textNode(text))
}

// Append adds an item to the list under a key, written like the item before it.
// A single value counts as a list of one.
func (f *File) Append(list Pair, text string) ([]byte, error) {
	items := list.Value.Content
	if list.Value.Kind == yaml.ScalarNode {
		items = []*Node{textNode(Text(list.Value))}
	}
	data, err := f.withItem(list, text)
	if err != nil {
		return nil, err
	}
	return f.checked(data, list.Value, listNode(append(slices.Clone(items), textNode(text))))
}

func (f *File) withItem(list Pair, text string) ([]byte, error) {
	if list.Value.Kind == yaml.ScalarNode && !IsNull(list.Value) {
		start, end, err := f.span(list.Value)
		return f.splice(start, end, "["+strconv.Quote(Text(list.Value))+", "+strconv.Quote(text)+"]"), err
	}
	if list.Value.Kind != yaml.SequenceNode {
		return nil, f.tooIntricate(list.Value)
	}
	items := list.Value.Content
	if len(items) == 0 {
		start, _, err := f.span(list.Value)
		if err != nil {
			return nil, err
		}
		return f.splice(start+1, start+1, strconv.Quote(text)), nil
	}
	previous := items[len(items)-1]
	start, end, err := f.span(previous)
	if err != nil {
		return nil, err
	}
	lead := string(f.data[f.lineStart(start):start])
	if isFlow(list.Value) {
		separator := " "
		if strings.TrimSpace(lead) == "" {
			separator = f.newline() + lead
		}
		return f.splice(end, end, ","+separator+quoteLike(previous, text, true)), nil
	}
	if strings.TrimSpace(lead) != "-" {
		return nil, f.tooIntricate(previous)
	}
	end = f.lineEnd(end)
	return f.splice(end, end, f.newline()+lead+quoteLike(previous, text, false)), nil
}

// RemoveItem takes an item out of the list under a key. A value that is no
// list counts as a list of one. What is left is always a list.
func (f *File) RemoveItem(list Pair, item *Node) ([]byte, error) {
	data, err := f.withoutItem(list, item)
	if err != nil {
		return nil, err
	}
	return f.checked(data, list.Value, listNode(without(list.Value.Content, item)))
}

func (f *File) withoutItem(list Pair, item *Node) ([]byte, error) {
	start, end, err := f.span(item)
	switch {
	case err != nil:
		return nil, err
	case list.Value == item:
		return f.splice(start, end, "[]"), nil
	case list.Value.Kind != yaml.SequenceNode:
		return nil, f.tooIntricate(list.Value)
	case isFlow(list.Value):
		return f.cutFromFlow(start, end), nil
	case string(bytes.TrimSpace(f.data[f.lineStart(start):start])) != "-":
		return nil, f.tooIntricate(item)
	}
	data := f.cutLines(start, end)
	if len(list.Value.Content) > 1 {
		return data, nil
	}
	// A key with nothing under it would be null, which RKE2 turns into a bad flag.
	_, keyEnd, err := f.span(list.Key)
	if err != nil {
		return nil, err
	}
	return slices.Insert(data, keyEnd+bytes.IndexByte(data[keyEnd:], ':')+1, []byte(" []")...), nil
}

// RemovePair takes a key and its value out of a mapping.
func (f *File) RemovePair(mapping *Node, pair Pair) ([]byte, error) {
	start, end, err := f.span(pair.Key)
	if err != nil {
		return nil, err
	}
	if pair.Value.Kind == yaml.ScalarNode && pair.Value.Value == "" && pair.Value.Style == 0 {
		end += bytes.IndexByte(f.data[end:], ':') + 1
	} else if _, end, err = f.span(pair.Value); err != nil {
		return nil, err
	}
	rest := &Node{Kind: yaml.MappingNode, Content: without(mapping.Content, pair.Key, pair.Value)}
	if isFlow(mapping) {
		return f.checked(f.cutFromFlow(start, end), mapping, rest)
	}
	if len(rest.Content) == 0 {
		rest = nil
	}
	return f.checked(f.cutLines(start, end), mapping, rest)
}

// cutLines drops the lines that a span touches, but keeps a comment after it.
func (f *File) cutLines(start, end int) []byte {
	from, to := f.lineStart(start), f.lineEnd(end)
	if comment := bytes.IndexByte(f.data[end:to], '#'); comment >= 0 {
		indent := len(f.data[from:]) - len(bytes.TrimLeft(f.data[from:], " "))
		return f.splice(from+indent, end+comment, "")
	}
	if next := bytes.IndexByte(f.data[to:], '\n'); next >= 0 {
		to += next + 1
	}
	return f.splice(from, to, "")
}

// cutFromFlow drops a span from [a, b] or {a: b} along with one comma.
func (f *File) cutFromFlow(start, end int) []byte {
	const blanks = " \t\r\n"
	if after, ok := bytes.CutPrefix(bytes.TrimLeft(f.data[end:], blanks), []byte(",")); ok {
		return f.splice(start, len(f.data)-len(bytes.TrimLeft(after, blanks)), "")
	}
	if before, ok := bytes.CutSuffix(bytes.TrimRight(f.data[:start], blanks), []byte(",")); ok {
		start = len(before)
	}
	return f.splice(start, end, "")
}

// span returns where a node's text lies, or refuses a form that it cannot be sure of.
func (f *File) span(node *Node) (start, end int, err error) {
	start, found := f.offset(node)
	if !found || node.Anchor != "" || node.Style&(yaml.TaggedStyle|yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return 0, 0, f.tooIntricate(node)
	}
	rest, length := f.data[start:], -1
	switch {
	case node.Kind == yaml.AliasNode:
		length = len("*" + node.Value)
	case node.Kind == yaml.SequenceNode:
		return f.listSpan(node, start)
	case node.Kind != yaml.ScalarNode:
	case node.Style != 0:
		length = quotedLength(rest)
	case bytes.HasPrefix(rest, []byte(node.Value)):
		length = len(node.Value)
	}
	if length < 0 {
		return 0, 0, f.tooIntricate(node)
	}
	return start, start + length, nil
}

func (f *File) listSpan(list *Node, start int) (int, int, error) {
	end := start
	if len(list.Content) > 0 {
		var err error
		if _, end, err = f.span(list.Content[len(list.Content)-1]); err != nil {
			return 0, 0, err
		}
	}
	if isFlow(list) {
		end += bytes.IndexByte(f.data[end:], ']') + 1
	}
	return start, end, nil
}

func quotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[0] == '"' && text[i] == '\\', text[0] == '\'' && bytes.HasPrefix(text[i:], []byte("''")):
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return -1
}

var byteOrderMark = []byte("\ufeff")

// offset turns the parser's line and column, counted in characters, into bytes.
func (f *File) offset(node *Node) (int, bool) {
	rest := bytes.TrimPrefix(f.data, byteOrderMark)
	found := utf8.Valid(rest)
	for line := 1; found && line < node.Line; line++ {
		_, rest, found = bytes.Cut(rest, []byte("\n"))
	}
	for column := 1; column < node.Column; column++ {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return len(f.data) - len(rest), found
}

func (f *File) lineStart(offset int) int {
	if start := bytes.LastIndexByte(f.data[:offset], '\n') + 1; start > 0 {
		return start
	}
	return len(f.data) - len(bytes.TrimPrefix(f.data, byteOrderMark))
}

func (f *File) lineEnd(offset int) int {
	if length := bytes.IndexAny(f.data[offset:], "\r\n"); length >= 0 {
		return offset + length
	}
	return len(f.data)
}

func (f *File) newline() string {
	if bytes.Contains(f.data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (f *File) splice(start, end int, text string) []byte {
	return slices.Concat(f.data[:start], []byte(text), f.data[end:])
}

func (f *File) inFlow(target *Node) bool {
	var within func(*Node) bool
	within = func(node *Node) bool {
		return isFlow(node) && slices.Contains(node.Content, target) || slices.ContainsFunc(node.Content, within)
	}
	return within(f.Top)
}

func (f *File) tooIntricate(node *Node) error {
	if !utf8.Valid(f.data) {
		return fmt.Errorf("%s is not UTF-8, so it cannot be edited safely; save it as UTF-8", f.Path)
	}
	return fmt.Errorf("%s uses an anchor, a tag, a folded value or an unusual layout, so it cannot be edited safely; write it out plainly", f.At(node))
}

func isFlow(node *Node) bool { return node.Style&yaml.FlowStyle != 0 }

func quoteLike(model *Node, text string, inFlow bool) string {
	// Only "name=value" is sure to stay a string without quotes.
	plainIsSafe := strings.Contains(text, "=") && !strings.HasSuffix(text, ":") && (!inFlow || !strings.ContainsAny(text, ",:")) &&
		!strings.ContainsAny(text[:1], "@,:") && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@+=:,./~-()", r)
	})
	switch {
	case model.Style == yaml.SingleQuotedStyle && strconv.Quote(text) == `"`+text+`"`:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case model.Style == 0 && plainIsSafe:
		return text
	}
	return strconv.Quote(text)
}
