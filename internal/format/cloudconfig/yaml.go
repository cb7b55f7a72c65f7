package cloudconfig

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the top node of the first document, which is all that
// consumers read. It is nil for a file with no content.
func parseYAML(data []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	return document.Content[0], nil
}

// yamlSyntaxError keeps only the line of err, which the parsers give as text.
func (c *checker) yamlSyntaxError(f file, err error) {
	var line int
	if _, rest, found := strings.Cut(err.Error(), "yaml: "); found {
		_, _ = fmt.Sscanf(rest, "line %d:", &line)
	}
	cause, fix := "it is not valid YAML or JSON", "Check the quotes, commas and indentation at or just after this place."
	content := bytes.TrimSpace(asUTF8(f.data))
	isJSON := bytes.HasPrefix(content, []byte("{"))
	switch fault := yamlEncodingFault(f.data); {
	case fault != "":
		cause, fix = "it "+fault, saveAsUTF8
	case bytes.HasPrefix(content, []byte("```")):
		cause, fix = "it starts with a Markdown code fence", "Remove the lines of backticks."
	case bytes.Contains(content, []byte("\u00a0")):
		cause, fix = "it is not valid YAML or JSON, and holds a no-break space", "Retype pasted spaces."
	case !isJSON && bytes.Contains(content, []byte("\n\t")):
		cause, fix = "it is not valid YAML, and is indented with tabs", "Indent with spaces."
	case isJSON && hasSlashComment(content):
		cause, fix = "it is not valid JSON, and seems to hold a comment", "Remove the comment."
	case bytes.Contains(content, []byte(": *")):
		fix += " A value that starts with * needs quotes."
	}
	c.invalid(failure, f.line(line), "the provider cannot parse this file: "+cause, fix)
}

func hasSlashComment(content []byte) bool {
	return bytes.Count(content, []byte("//")) > bytes.Count(content, []byte("://")) || bytes.Contains(content, []byte("/*"))
}

// yamlEncodingFault leaves out what YAML allows: CR line ends, and UTF-8 or
// UTF-16 with a byte order mark.
func yamlEncodingFault(data []byte) string {
	for _, mark := range []string{byteOrderMark, "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(data, []byte(mark)) {
			data = asUTF8(data)
		}
	}
	return encodingFault(bytes.ReplaceAll(data, []byte("\r"), []byte("\n")))
}

type yamlPair struct{ key, value *yaml.Node }

// pairs lists a mapping with aliases followed, and merged keys first.
func pairs(node *yaml.Node) (merged, own []yamlPair) {
	visited := map[*yaml.Node]bool{}
	var walk func(node *yaml.Node, into *[]yamlPair)
	walk = func(node *yaml.Node, into *[]yamlPair) {
		if visited[node] {
			return
		}
		visited[node] = true
		if node.Kind == yaml.SequenceNode {
			for _, item := range slices.Backward(node.Content) {
				walk(dealias(item), into)
			}
			return
		}
		var direct []yamlPair
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Tag == "!!merge" {
				walk(dealias(pair[1]), &merged)
			} else {
				direct = append(direct, yamlPair{pair[0], dealias(pair[1])})
			}
		}
		*into = append(*into, direct...)
	}
	if node != nil && node.Kind == yaml.MappingNode {
		walk(node, &own)
	}
	return merged, own
}

// entries lists each key of a mapping once, with the value that wins.
func entries(node *yaml.Node) []yamlPair {
	var winners []yamlPair
	seen := map[string]bool{}
	for _, pair := range slices.Backward(slices.Concat(pairs(node))) {
		if !seen[pair.key.Value] {
			seen[pair.key.Value] = true
			winners = append(winners, pair)
		}
	}
	slices.Reverse(winners)
	return winners
}

// child returns the value of a key, or nil.
func child(node *yaml.Node, key string) *yaml.Node {
	for _, pair := range entries(node) {
		if pair.key.Value == key {
			return pair.value
		}
	}
	return nil
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// readMapping checks the types of the known keys in a mapping, which may be
// nil, and warns of near misses. Consumers ignore unknown keys.
func (c *checker) readMapping(f file, node *yaml.Node, known keys) section {
	if node == nil {
		return newSection(f.whole())
	}
	s := newSection(f.line(node.Line))
	if !isNull(node) && node.Kind != yaml.MappingNode {
		c.invalid(failure, s.at, "the provider expects "+mapping.String()+" here", "Check the indentation, and the space after each colon.")
	}
	merged, own := pairs(node)
	for _, pair := range own {
		key, at := pair.key.Value, f.line(pair.key.Line)
		if t, ok := known[key]; ok {
			c.store(s, c.decodeYAML(pair.value, setting{key: key, at: at}, t), t)
		} else if meant := nearest(key, slices.Collect(maps.Keys(known))); meant != "" {
			c.unknownName(false, at, "this key", "Write "+meant+", if that was meant.")
		}
	}
	for _, pair := range slices.Backward(merged) {
		key := pair.key.Value
		_, overridden := s.values[key]
		if t, ok := known[key]; ok && !overridden {
			s.values[key] = c.decodeYAML(pair.value, setting{key: key, at: f.line(pair.key.Line)}, t)
		}
	}
	return s
}

func (c *checker) decodeYAML(node *yaml.Node, s setting, t valueType) setting {
	fits := true
	switch {
	case isNull(node), t == mapping: // a mapping is checked when it is read
	case t == boolean:
		var on bool
		if fits = node.Decode(&on) == nil; on {
			s.value = "true"
		}
	case t == unsigned:
		fits, s.value = node.Decode(new(uint)) == nil, node.Value
	case t == list:
		fits = node.Kind == yaml.SequenceNode
	default:
		fits = node.Decode(&s.value) == nil
	}
	switch {
	case !fits:
		c.invalid(failure, s.at, s.key+" needs "+t.String(), "Correct the value. Quote text; do not quote a number or a boolean.")
	case t == secret && (node.Anchor != "" && !s.isSet() || node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")):
		c.invalid(warning, s.at, s.key+" starts with ! or &, which YAML does not read as part of the value", "Put the value in quotes.")
	}
	return s
}
