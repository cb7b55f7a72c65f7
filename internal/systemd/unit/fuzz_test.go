package unit_test

import (
	"strings"
	"testing"

	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/unit/unittest"
)

// Whatever the files hold, every word has a real line, and an edit is either
// exact or drafts nothing.
func FuzzLoadAndEdit(f *testing.F) {
	f.Add("[Service]\nEnvironmentFile=/env\nExecStart=/bin/x $A --b=${B} \\\n# c\n 'd'\n", "A=\"1 \\\n 2\"\nB=3\n", uint64(1))
	f.Add("\ufeff[Service]\r\nEnvironment=\"A=%n \\x41\" B=\\\r\n\r\nExecStart=-@/bin/x y $A \\; ; z", "export A=1\n# \\\nB='", uint64(2))
	f.Add(unittest.UTF16("[Service]\nExecStart=/bin/x\n"), unittest.UTF16("A=1\n"), uint64(3))
	root := roottest.New(f)
	f.Fuzz(func(t *testing.T, unitText, envText string, seed uint64) {
		view := root.View()
		texts := files{adminUnit: unitText, "/env": envText}
		if seed%4 == 0 {
			texts = files{vendorUnit: unitText, "/env": envText}
		}
		for name, text := range texts {
			if err := view.Write(name, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		service := load(t, view, kubelet)
		words := service.Args
		for _, lost := range service.Lost {
			words = append(words[:len(words):len(words)], lost.Words...)
		}
		for _, word := range words {
			if word.At.Line < 1 || word.At.Line > 1+strings.Count(texts[word.At.Path], "\n") {
				t.Fatalf("%+v is on no line", word)
			}
		}
		edit, edited := unittest.New(seed).Edit(service), view.Fork()
		if err := edit.Draft(edited); err != nil {
			if changed := changedFiles(view, edited); len(changed) > 0 {
				t.Fatalf("%s: refused with %v, but drafted %q", edit.Description, err, changed)
			}
		} else if after := load(t, edited, kubelet); !edit.Achieved(after) {
			t.Fatalf("%s: got %+v", edit.Description, after.Args)
		}
	})
}
