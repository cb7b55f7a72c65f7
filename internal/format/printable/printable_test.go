package printable

import (
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"plain text":          {`é "a" $b %c \n`, `é "a" $b %c \n`},
		"line ends and tabs":  {"a\r\nb\tc\u2028d", "a  b c d"},
		"escape sequences":    {"\x1b[2J\u009b1m\x7f", "\ufffd[2J\ufffd1m\ufffd"},
		"a change of writing": {"a\u202eb", "a\ufffdb"},
		"invalid UTF-8":       {"a\x9bb", "a\ufffdb"},
		"a cut inside a rune": {strings.Repeat("é", maxLine), strings.Repeat("é", maxLine/2-2) + "..."},
	} {
		if got := Line(c.text); got != c.want || Line(got) != got {
			t.Errorf("%s: got %q, and then %q", name, got, Line(got))
		}
	}
}
