package document

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kubemoor/internal/format/yamlfile"
)

const blanks = " \t\r\n"

// source finds nodes in a file's masked text. A wrong answer is harmless,
// because each edit is checked against what it was meant to do.
type source string

// start turns the parser's line and column, counted in characters, into bytes.
func (s source) start(node *Node) int {
	rest := string(s)
	for range node.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return len(s) - len(rest)
}

// body is where a node's text starts, after its anchor and tag.
func (s source) body(node *Node) int {
	at := s.start(node)
	for at < len(s) && (s[at] == '&' || s[at] == '!') {
		at = s.skipBlanks(s.until(at, blanks))
	}
	return at
}

func (s source) until(at int, stops string) int {
	if length := strings.IndexAny(string(s[at:]), stops); length >= 0 {
		return at + length
	}
	return len(s)
}

// skipBlanks passes over white space and comments.
func (s source) skipBlanks(at int) int {
	for {
		at = len(s) - len(strings.TrimLeft(string(s[at:]), blanks))
		if at == len(s) || s[at] != '#' {
			return at
		}
		at = s.lineEnd(at)
	}
}

func (s source) lineStart(at int) int { return strings.LastIndexByte(string(s[:at]), '\n') + 1 }
func (s source) lineEnd(at int) int   { return s.until(at, "\r\n") }
func (s source) nextLine(at int) int  { return s.after(at, "\n") }

func (s source) after(at int, stops string) int { return min(s.until(at, stops)+1, len(s)) }

// lead is the text on a line before at.
func (s source) lead(at int) string { return string(s[s.lineStart(at):at]) }

func (s source) startsLine(at int) bool { return strings.TrimSpace(s.lead(at)) == "" }

// indent is the white space that a line starts with.
func (s source) indent(at int) string {
	line := string(s[s.lineStart(at):s.lineEnd(at)])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// column is as many spaces as there are characters before at.
func (s source) column(at int) string { return strings.Repeat(" ", utf8.RuneCountInString(s.lead(at))) }

func isFlow(node *Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isBlank(node *Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style == 0
}

// entryStart is where a key, a block list's dash or a flow list's item starts.
func (s source) entryStart(parent *Node, entry yamlfile.Pair) int {
	if entry.Key != nil {
		return s.start(entry.Key)
	}
	at := s.start(entry.Value)
	if isFlow(parent) {
		return at
	}
	dash := len(s.lead(s.body(parent)))
	for line := s.lineStart(at); line > 0; line = s.lineStart(line - 1) {
		if line+dash < at && s[line+dash] == '-' {
			return line + dash
		}
	}
	return min(dash, at)
}

func (s source) afterColon(key *Node) int { return s.after(s.end(key), ":") }

func (s source) entryEnd(entry yamlfile.Pair) int {
	if entry.Key != nil && isBlank(entry.Value) {
		return s.afterColon(entry.Key)
	}
	return s.end(entry.Value)
}

func (s source) end(node *Node) int {
	at := s.body(node)
	switch all := entries(node); {
	case node.Kind == yaml.AliasNode:
		return min(at+len("*"+node.Value), len(s))
	case node.Kind == yaml.ScalarNode:
		return s.scalarEnd(node, at)
	case len(all) > 0:
		at = s.entryEnd(all[len(all)-1])
	default:
		at = min(at+1, len(s))
	}
	if !isFlow(node) {
		return at
	}
	if at = s.skipBlanks(at); at < len(s) && s[at] == ',' {
		at = s.skipBlanks(at + 1)
	}
	return min(at+1, len(s))
}

func (s source) scalarEnd(node *Node, at int) int {
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		for i := at + 1; i < len(s); i++ {
			if s[at] == '"' && s[i] == '\\' || s[at] == '\'' && strings.HasPrefix(string(s[i:]), "''") {
				i++
			} else if s[i] == s[at] {
				return i + 1
			}
		}
		return len(s)
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at = s.lineEnd(at)
	}
	// Folding changes only white space, so the other characters can be counted off.
	for _, r := range node.Value {
		if !strings.ContainsRune(blanks, r) {
			rest := strings.TrimLeft(string(s[at:]), blanks)
			_, size := utf8.DecodeRuneInString(rest)
			at = len(s) - len(rest) + size
		}
	}
	return at
}
