package unit

import (
	"fmt"
	"path"
	"strings"

	"kubemoor/internal/systemd/source"
)

// Linux's limits, the last for the default stack size.
const (
	maxPathLength  = 4096
	maxArgSize     = 128 << 10
	maxCommandSize = 2 << 20
)

// command is one command of an Exec line, with specifiers expanded.
type command struct {
	directive *directive
	program   string
	// argv includes argv[0], since variables are expanded there too.
	argv []*token
	// The prefixes "-", "@" and ":".
	mayFail, ownArgv0, literal bool
}

func (l *loader) applyExecStart(d *directive) (fault string) {
	trail := &l.service.trail
	if d.value.Value == "" {
		why := resetBy(d)
		for _, lost := range trail.commands {
			l.lose("", lost.directive.place(), lost.argv[1:], why)
		}
		trail.commands = nil
		return ""
	}
	commands, fault, forgiven := l.parseCommands(d)
	trail.commands = append(trail.commands, commands...)
	if fault != "" && forgiven {
		l.warn(d.place(), fault+", so systemd ignores the command", "Correct the line.")
		l.loseDirective(d, cause{reason: fault, fix: "Correct the line."})
		return ""
	}
	return fault
}

// applyOtherCommand matters because a fault in any Exec line ends the file, and
// because a variable that another command uses is not ours to change.
func (l *loader) applyOtherCommand(d *directive) (fault string) {
	for _, name := range mentionedNames(d.value.Value) {
		l.service.trail.references[name]++
	}
	if _, fault, forgiven := l.parseCommands(d); !forgiven {
		return fault
	}
	return ""
}

// parseCommands returns the commands up to the first fault, and whether systemd
// reads on in spite of it.
func (l *loader) parseCommands(d *directive) (commands []*command, fault string, forgiven bool) {
	unclosed := fmt.Sprintf("%s= has an unclosed quote", d.key)
	tokens, malformed := split(d.value, commandDialect)
	for len(tokens) > 0 {
		if tokens[0].text.Value == ";" {
			tokens = tokens[1:]
			continue
		}
		length := 1
		for length < len(tokens) && tokens[length].written().Value != ";" {
			length++
		}
		found := &command{directive: d}
		if fault := l.fillCommand(found, tokens[:length]); fault != "" {
			return commands, d.key + "= " + fault, found.mayFail
		}
		if tokens = tokens[length:]; len(tokens) == 0 && malformed.Value != "" {
			return commands, unclosed, found.mayFail
		}
		commands = append(commands, found)
	}
	if malformed.Value != "" {
		return commands, unclosed, true // systemd never minds a malformed first word
	}
	return commands, "", false
}

func (l *loader) fillCommand(c *command, tokens []*token) (fault string) {
	tokens[0].text = c.cutPrefixes(tokens[0].text)
	for _, word := range tokens {
		var known bool
		if word.written().Value == `\;` {
			word.text = word.text.From(1)
		} else if word.text, known = l.expandSpecifiers(word.text, unitSpecifiers); !known {
			return "has a % that starts no specifier known to systemd"
		}
	}
	program := tokens[0].text.Value
	if !validProgram(program) {
		return "starts with neither an absolute path nor the name of a program"
	}
	c.program, c.argv = program, tokens
	if !strings.Contains(program, "/../") {
		c.program = path.Clean(program)
	}
	if c.ownArgv0 {
		if c.argv = tokens[1:]; len(c.argv) == 0 {
			return `has the prefix "@" but no argv[0]`
		}
	}
	return ""
}

// cutPrefixes notes the prefixes of the first word. Each may appear once, and
// the privileges are one of "+", "!" and "!!".
func (c *command) cutPrefixes(word source.Text) source.Text {
	privileges := ""
	for i := range len(word.Value) {
		switch prefix := word.Value[i]; {
		case prefix == '-' && !c.mayFail:
			c.mayFail = true
		case prefix == '@' && !c.ownArgv0:
			c.ownArgv0 = true
		case prefix == ':' && !c.literal:
			c.literal = true
		case prefix == '+' && privileges == "", prefix == '!' && (privileges == "" || privileges == "!"):
			privileges += string(prefix)
		default:
			return word.From(i)
		}
	}
	return word.From(len(word.Value))
}

func validProgram(program string) bool {
	if !plainText(program) || strings.HasSuffix(program, "/") || len(program) >= maxPathLength {
		return false
	}
	return path.IsAbs(program) || program != "" && program != "." && program != ".." && !strings.Contains(program, "/")
}
