package document

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kubemoor/internal/format/yamlfile"
)

// maxValues is far above any real document; it stops aliases from multiplying.
const maxValues = 100_000

// Expanded returns a copy of the document with aliases and merges written out,
// for the caller to rearrange and hand to Rewrite.
func (d *Document) Expanded() (*Node, error) {
	budget := maxValues
	top := expand(d.Top, &budget)
	if budget < 0 {
		return nil, fmt.Errorf("%s expands to more than %d values", d.At(nil), maxValues)
	}
	return top, nil
}

func expand(node *Node, budget *int) *Node {
	copied := *yamlfile.Follow(node)
	copied.Anchor, copied.Content = "", nil
	copied.HeadComment, copied.LineComment, copied.FootComment = node.HeadComment, node.LineComment, node.FootComment
	for _, entry := range entries(node) {
		switch *budget--; {
		case *budget < 0:
			return &copied
		case entry.Key == nil:
			copied.Content = append(copied.Content, expand(entry.Value, budget))
		case !yamlfile.IsMerge(entry.Key):
			copied.Content = append(copied.Content, expand(entry.Key, budget), expand(entry.Value, budget))
		default:
			merge(&copied, node, expand(entry.Value, budget))
		}
	}
	return &copied
}

// merge adds the merged keys that a mapping does not have itself.
func merge(into, original, sources *Node) {
	for _, from := range append([]*Node{sources}, yamlfile.Items(sources)...) {
		for _, pair := range yamlfile.Pairs(from) {
			isIt := func(own yamlfile.Pair) bool { return own.Key.Value == pair.Key.Value }
			if !slices.ContainsFunc(slices.Concat(yamlfile.Pairs(original), yamlfile.Pairs(into)), isIt) {
				into.Content = append(into.Content, pair.Key, pair.Value)
			}
		}
	}
}

// Rewrite puts documents in place of this one, for changes too deep for an
// edit. Comments, order, quoting and placeholders stay, as do the file's other
// documents; indentation and blank lines do not. The file's later Documents shift.
func (d *Document) Rewrite(tops ...*Node) {
	f := d.File
	if f.err != nil {
		return
	}
	at := slices.IndexFunc(f.roots, func(root *Node) bool { return root.Content[0] == d.Top })
	if f.Conditional || at < 0 {
		f.err = fmt.Errorf("%s cannot be restructured safely inside a template or a list; migrate the finished file", d.At(nil))
		return
	}
	// The comments before the first key and after the last line stay where they are.
	s := source(f.masked)
	start, end := s.start(d.Top), s.lineEnd(s.end(d.Top))
	before, after := f.masked[:start], f.masked[end:]
	var parts []string
	for _, top := range tops {
		prepare(top, func(comment string) bool {
			return !holds(f.masked[start:end], comment) && (holds(before, comment) || holds(after, comment))
		})
		if f.IsJSON() {
			parts = append(parts, flowStyle{json: true, step: "  "}.value(top, ""))
		} else {
			parts = append(parts, block(top, ""))
		}
	}
	text := unmaskText(strings.Join(parts, "\n---\n"))
	for _, comment := range s.comments(yamlfile.Pair{Value: d.Top}, start, end) {
		if comment = strings.TrimSpace(unmaskText(comment)); !strings.Contains(text, comment) {
			text += "\n" + comment // its key is gone
		}
	}
	f.commit(d.Top, []splice{{start, end, text}}, func() {
		var roots []*Node
		for _, top := range tops {
			unmask(top)
			roots = append(roots, &Node{Kind: yaml.DocumentNode, Content: []*Node{top}})
		}
		f.roots = slices.Replace(f.roots, at, at+1, roots...)
	})
}

func holds(text, comment string) bool {
	return strings.Contains(unmaskText(text), strings.TrimSpace(comment))
}

// prepare keeps the encoder from quoting placeholders, and from repeating comments that lie outside.
func prepare(node *Node, isOutside func(comment string) bool) {
	if node.Kind == yaml.ScalarNode {
		node.Value = maskPlaceholders(node.Value)
	}
	for _, comment := range []*string{&node.HeadComment, &node.FootComment} {
		*comment = strings.Join(slices.DeleteFunc(strings.Split(*comment, "\n"), isOutside), "\n")
	}
	for _, inner := range node.Content {
		prepare(inner, isOutside)
	}
}
