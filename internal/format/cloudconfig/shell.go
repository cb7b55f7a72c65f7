package cloudconfig

import "strings"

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
	// chained is set after &&, ||, | or a parenthesis: it may or may not run.
	chained bool
}

// shellLexer splits a script into commands without running any of it.
type shellLexer struct {
	rest string
	line int
	// unclosed is the line of a quote or bracket that never ends, or 0.
	unclosed int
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
			separator := l.take()
			if len(current.words) > 0 {
				commands, current = append(commands, current), shellCommand{}
			}
			current.chained = current.chained || strings.IndexByte("&|(", separator) >= 0
		default:
			current.words = append(current.words, l.word())
		}
	}
	if len(current.words) > 0 {
		commands = append(commands, current)
	}
	return commands
}

func (l *shellLexer) word() shellWord {
	word := shellWord{line: l.line}
	var text strings.Builder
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
			sofar := text.String()
			word.expands = word.expands || strings.IndexByte(sofar, '=') == len(sofar)-1
			text.WriteByte(next)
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
