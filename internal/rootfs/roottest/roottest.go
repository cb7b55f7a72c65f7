// Package roottest builds scratch node trees for tests.
package roottest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubemoor/internal/rootfs"
)

// Files maps a node path to its text. Text of the form "-> TARGET" is a symlink.
type Files map[string]string

// New writes the sets of files, later ones winning, to a scratch root.
func New(t testing.TB, sets ...Files) *rootfs.Root {
	t.Helper()
	root, err := rootfs.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	for _, files := range sets {
		Write(t, root, files)
	}
	return root
}

// Write adds or replaces files in a scratch root.
func Write(t testing.TB, root *rootfs.Root, files Files) {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(root.Dir(), name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			_ = os.Remove(file)
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Read returns the text of a file in a view.
func Read(t testing.TB, view *rootfs.View, name string) string {
	t.Helper()
	data, err := view.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
