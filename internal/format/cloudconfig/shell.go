package cloudconfig

import (
	"cmp"
	"strings"
)

// shellWord is a word with its quotes removed.
type shellWord struct {
	text string
	line int
	// expands is set if a shell would put something else in its place.
	expands bool
	// glued is set if an operator follows with no space, as in pass&word.
	glued bool
}

// shellCommand is a simple command.
type shellCommand struct {
	words []shellWord
	// chained is set if it may not run, or runs in a subshell: after &&, || or |,
	// before | or &, and in parentheses.
	chained bool
}

// shellLexer splits a script into commands without running any of it.
type shellLexer struct {
	rest string
	line int
	// unclosed is the line of a quote, bracket or here-document that never ends, or 0.
	unclosed int
	// hereDocuments holds the end marks of the text that follows this line.
	hereDocuments []string
}

const shellOperators = ";&|()<>"

func (l *shellLexer) take() byte {
	next := l.rest[0]
	if l.rest = l.rest[1:]; next == '\n' {
		l.line++
	}
	return next
}

func (l *shellLexer) nextIsOneOf(set string) bool {
	return l.rest != "" && strings.IndexByte(set, l.rest[0]) >= 0
}

func (l *shellLexer) commands() []shellCommand {
	var commands []shellCommand
	var current shellCommand
	subshells, listStart := 0, 0
	for l.rest != "" {
		switch {
		case l.nextIsOneOf(" \t"):
			l.take()
		case strings.HasPrefix(l.rest, "\\\n"):
			l.take()
			l.take()
		case l.nextIsOneOf("#"):
			for l.rest != "" && !l.nextIsOneOf("\n") {
				l.take()
			}
		case l.nextIsOneOf("\n" + shellOperators):
			operator := l.operator()
			if len(current.words) > 0 {
				current.chained = current.chained || operator == "|"
				commands, current = append(commands, current), shellCommand{}
			}
			switch operator {
			case "&&", "||", "|":
				current.chained = true
			case "&":
				for ; listStart < len(commands); listStart++ {
					commands[listStart].chained = true
				}
			case "\n", ";":
				if !current.chained {
					listStart = len(commands)
				}
			case "(":
				subshells++
			case ")":
				subshells = max(0, subshells-1) // a pattern of case has no opening one
			}
		default:
			current.chained = current.chained || subshells > 0
			current.words = append(current.words, l.word())
		}
	}
	if len(current.words) > 0 {
		commands = append(commands, current)
	}
	return commands
}

// operator takes an operator or a line end, and with it any here-document.
func (l *shellLexer) operator() string {
	operator := l.rest[:1]
	for _, long := range []string{"&&", "||", "&>", "<<<", "<<-", "<<"} {
		if strings.HasPrefix(l.rest, long) {
			operator = long
			break
		}
	}
	l.rest = l.rest[len(operator):]
	switch operator {
	case "<<", "<<-":
		l.rest = strings.TrimLeft(l.rest, " \t")
		l.hereDocuments = append(l.hereDocuments, l.word().text)
	case "\n":
		l.line++
		for _, mark := range l.hereDocuments {
			l.skipHereDocument(mark)
		}
		l.hereDocuments = nil
	}
	return operator
}

func (l *shellLexer) skipHereDocument(mark string) {
	start := l.line - 1
	for l.rest != "" {
		var line string
		line, l.rest, _ = strings.Cut(l.rest, "\n")
		if l.line++; strings.TrimLeft(line, "\t") == mark {
			return
		}
	}
	l.unclosed = start
}

func (l *shellLexer) word() shellWord {
	word := shellWord{line: l.line}
	var text strings.Builder
	valueStart := 0 // where a tilde expands: at the start, and after the first =
	for l.rest != "" && !l.nextIsOneOf(" \t\n"+shellOperators) {
		switch next := l.take(); next {
		case '\'':
			text.WriteString(l.until('\''))
		case '"':
			l.doubleQuoted(&text, &word)
		case '\\':
			if l.rest != "" {
				if escaped := l.take(); escaped != '\n' {
					text.WriteByte(escaped)
				}
			}
		case '~':
			word.expands = word.expands || text.Len() == valueStart
			text.WriteByte(next)
		case '=':
			text.WriteByte(next)
			valueStart = cmp.Or(valueStart, text.Len())
		default:
			word.expands = l.skipExpansion(next, `'"`) || word.expands
			text.WriteByte(next)
		}
	}
	word.text = text.String()
	endsCommand := l.rest == ";" || strings.HasPrefix(l.rest, "; ") || strings.HasPrefix(l.rest, ";\n") || strings.HasPrefix(l.rest, ";export ")
	word.glued = l.nextIsOneOf(shellOperators) && !endsCommand
	return word
}

func (l *shellLexer) doubleQuoted(text *strings.Builder, word *shellWord) {
	start := l.line
	for l.rest != "" {
		switch next := l.take(); {
		case next == '"':
			return
		case next == '\\' && l.nextIsOneOf("\n"):
			l.take()
		case next == '\\' && l.nextIsOneOf("$`\"\\"):
			text.WriteByte(l.take())
		default:
			word.expands = l.skipExpansion(next, "") || word.expands
			text.WriteByte(next)
		}
	}
	l.unclosed = start
}

// skipExpansion reports whether first, just taken, starts an expansion, and
// passes over a bracketed one. A $ before one of quotes expands too.
func (l *shellLexer) skipExpansion(first byte, quotes string) bool {
	switch {
	case first == '`':
		l.until('`')
		return true
	case first != '$' || l.rest == "":
		return false
	case l.nextIsOneOf("("):
		l.skipBrackets('(', ')')
		return true
	case l.nextIsOneOf("{"):
		l.skipBrackets('{', '}')
		return true
	}
	return isLetterOrDigit(rune(l.rest[0])) || l.nextIsOneOf("_@*#?-$!["+quotes)
}

func (l *shellLexer) skipBrackets(opening, closing byte) {
	start := l.line
	for depth := 0; l.rest != ""; {
		switch next := l.take(); next {
		case '\'', '"':
			l.until(next)
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return
			}
		}
	}
	l.unclosed = start
}

func (l *shellLexer) until(closing byte) string {
	inside, rest, closed := strings.Cut(l.rest, string(closing))
	if !closed {
		l.unclosed = l.line
	}
	l.rest, l.line = rest, l.line+strings.Count(inside, "\n")
	return inside
}
