package report

import (
	"strings"
	"testing"

	"kubemoor/internal/rootfs"
)

func TestDiff(t *testing.T) {
	const header, notShown = "--- /f\n+++ /f\n", "(the content is not shown)\n"
	for name, c := range map[string]struct {
		before, after string
		hidden        bool
		want          string
	}{
		"no context":                {"a\nb\nc\n", "a\nB\nc\n", false, "@@ -2 +2 @@\n-b\n+B\n"},
		"a secret below its name":   {"--token \\\nplanted \\\n--a\n", "--token \\\nplanted\n", false, "@@ -2,2 +2 @@\n-******** \\\n---a\n+********\n"},
		"lines come and go":         {"a\nb\nc\n", "b\nc\nd", false, "@@ -1 +0,0 @@\n-a\n@@ -3,0 +3 @@\n+d\n\\ No newline at end of file\n"},
		"only a secret has changed": {"token: planted\n", "token: other\n", false, notShown},
		"a supplied file":           {"a\n", "b\n", true, notShown},
	} {
		change := rootfs.Change{Path: "/f", Before: &rootfs.Content{Data: []byte(c.before)}, After: &rootfs.Content{Data: []byte(c.after)}}
		if got := Diff(change, c.hidden); got != header+c.want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestAFileCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	if err := Write(&out, &Plan{Changes: []FileChange{{Diff: "+a\x1b[2J"}}}, false); err != nil || !strings.HasPrefix(out.String(), "+a\ufffd[2J") {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
