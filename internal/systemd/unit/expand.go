package unit

import (
	"fmt"
	"slices"
	"strings"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/systemd/envfile"
)

// runtimeVariables get their values from systemd itself, not from the unit.
var runtimeVariables = []string{
	"PATH", "LANG", "HOME", "USER", "LOGNAME", "SHELL", "INVOCATION_ID", "JOURNAL_STREAM", "NOTIFY_SOCKET",
	"SYSTEMD_EXEC_PID", "RUNTIME_DIRECTORY", "STATE_DIRECTORY", "CACHE_DIRECTORY", "LOGS_DIRECTORY",
	"CONFIGURATION_DIRECTORY", "CREDENTIALS_DIRECTORY",
}

// argOrigin says how an argument came about.
type argOrigin struct {
	// word is the word of ExecStart, and position its index in argv.
	word     *token
	position int
	// inValue is the word of the variable's value, if word is $VAR.
	inValue *token
	// references are the ${VAR} parts of word otherwise.
	references []reference
}

// reference is a ${VAR} whose value lies between two indexes of the argument.
type reference struct {
	name     string
	from, to int
}

func (t *trail) mainCommand() *command {
	if len(t.commands) == 0 {
		return nil
	}
	return t.commands[len(t.commands)-1]
}

func (l *loader) resolveCommand() {
	service, main := l.service, l.service.trail.mainCommand()
	if main == nil {
		l.stop(rootfs.Place{Path: service.Path}, "the unit is left with no ExecStart=", "Add an ExecStart= line after the last empty one.")
		return
	}
	at := main.directive.place()
	if len(service.trail.commands) > 1 && !l.oneshot {
		l.stop(at, fmt.Sprintf("the unit has a command at %s already, and systemd refuses a second one", service.trail.commands[0].directive.place()),
			`Put an empty ExecStart= line before this one, and write a lone ";" as "\;".`)
	}
	service.Program = main.program
	if strings.Contains(main.program, "$") && !l.view.Exists(main.program) {
		l.stop(at, "the program of ExecStart= holds a variable, which systemd does not expand there", "Write the program's path out.")
	}
	for _, other := range service.trail.commands[:len(service.trail.commands)-1] {
		for _, word := range other.argv {
			for _, name := range mentionedNames(word.text.Value) {
				service.trail.references[name]++
			}
		}
	}
	if !l.expandArgv(main) {
		l.stop(at, "the arguments are larger than Linux passes to a program", "Shorten them.")
	}
	if len(service.Args) > 0 {
		service.Args, service.trail.origins = service.Args[1:], service.trail.origins[1:]
	}
}

// expandArgv fills in Args, with argv[0]. It gives up where the kernel would,
// which also keeps a variable that is used many times from filling the memory.
func (l *loader) expandArgv(main *command) (fits bool) {
	service, size := l.service, 0
	add := func(word Word, origin argOrigin) bool {
		service.Args, service.trail.origins = append(service.Args, word), append(service.trail.origins, origin)
		size += len(word.Text) + 9 // its NUL and its pointer
		return len(word.Text) < maxArgSize && size < maxCommandSize
	}
	values := map[string][]*token{}
	for position, word := range main.argv {
		origin := argOrigin{word: word, position: position}
		name, whole := wholeVariable(word.text.Value)
		if main.literal || !whole {
			arg := Word{Text: word.text.Value, At: word.place()}
			if !main.literal {
				arg, origin.references = l.expandBraces(word)
			}
			if !add(arg, origin) {
				return false
			}
			continue
		}
		if _, seen := values[name]; !seen {
			values[name] = l.splitVariable(name, word)
		}
		service.trail.references[name]++
		for _, origin.inValue = range values[name] {
			if !add(Word{Text: origin.inValue.text.Value, At: origin.inValue.place(), Variable: name}, origin) {
				return false
			}
		}
	}
	return true
}

// wholeVariable returns the name in a word of the form $VAR.
func wholeVariable(word string) (string, bool) {
	name, ok := strings.CutPrefix(word, "$")
	return name, ok && !strings.HasPrefix(name, "{") && !strings.HasPrefix(name, "$")
}

func (l *loader) splitVariable(name string, word *token) []*token {
	if !envfile.ValidName(name) {
		l.warn(word.place(), `a word of ExecStart= starts with "$" but is not just a variable, so systemd drops it`,
			"Write ${NAME} inside a longer word, and $$ for a dollar sign.")
		return nil
	}
	l.service.Expanded = append(l.service.Expanded, name)
	if winner := l.lookUp(name, word); winner != nil {
		return splitValue(winner.value)
	}
	return nil
}

func (l *loader) lookUp(name string, word *token) *assignment {
	winner := l.service.trail.winners[name]
	if winner == nil && slices.Contains(runtimeVariables, name) {
		l.warn(word.place(), fmt.Sprintf("systemd may set %s as it starts the unit; it is taken as empty here", name),
			"Write the value out.")
	}
	return winner
}

// expandBraces replaces ${VAR} and $$ in a word. Any other $ stays.
func (l *loader) expandBraces(word *token) (Word, []reference) {
	arg := Word{At: word.place()}
	var out strings.Builder
	var references []reference
	for rest := word.text.Value; rest != "" && out.Len() < maxArgSize; {
		length := 1
		switch {
		case strings.HasPrefix(rest, "$$"):
			out.WriteByte('$')
			length = 2
		case strings.HasPrefix(rest, "${"):
			if length = strings.IndexAny(rest, ":}") + 1; length == 0 {
				length = len(rest)
			}
			if rest[length-1] != '}' { // unclosed, or a shell form such as ${A:-b}
				out.WriteString(rest[:length])
				break
			}
			found := reference{name: rest[2 : length-1], from: out.Len()}
			if winner := l.lookUp(found.name, word); winner != nil {
				out.WriteString(winner.value.Value)
				arg.At, arg.Variable = winner.at, found.name
			}
			found.to = out.Len()
			references = append(references, found)
			l.service.trail.references[found.name]++
		default:
			out.WriteByte(rest[0])
		}
		rest = rest[length:]
	}
	arg.Text = out.String()
	return arg, references
}

// mentionedNames returns what follows each $ or ${ in text. It errs on the side
// of too many, since a shell may expand what systemd does not.
func mentionedNames(text string) []string {
	var names []string
	for _, part := range strings.Split(text, "$")[1:] {
		part = strings.TrimPrefix(part, "{")
		if end := strings.IndexFunc(part, func(r rune) bool { return r != '_' && !isAlphanumeric(r) }); end >= 0 {
			part = part[:end]
		}
		names = append(names, part)
	}
	return names
}
