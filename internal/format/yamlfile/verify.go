package yamlfile

import (
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
)

// checked returns data if it holds this file's values with old replaced by
// changed. YAML has too many layouts for a splice to be trusted unseen.
func (f *File) checked(data []byte, old, changed *Node) ([]byte, error) {
	var same func(want, got *Node) bool
	same = func(want, got *Node) bool {
		if want == old {
			want = changed
		}
		switch {
		case want == nil || got == nil:
			return IsNull(want) && IsNull(got)
		case want.Kind == yaml.ScalarNode:
			return got.Kind == want.Kind && Text(want) == Text(got) && IsNull(want) == IsNull(got)
		}
		return want.Kind == got.Kind && want.Value == got.Value && slices.EqualFunc(want.Content, got.Content, same)
	}
	// Kubernetes reads a file that starts with a brace as strict JSON.
	if after, err := Parse(f.Path, data); err != nil || !same(f.Top, after.Top) || json.Valid(f.data) && !json.Valid(data) {
		return nil, f.tooIntricate(old)
	}
	return data, nil
}

func textNode(text string) *Node {
	return &Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

func listNode(items []*Node) *Node { return &Node{Kind: yaml.SequenceNode, Content: items} }

func without(nodes []*Node, gone ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *Node) bool { return slices.Contains(gone, node) })
}
