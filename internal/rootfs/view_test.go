package rootfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func text(data string) *rootfs.Content { return &rootfs.Content{Data: []byte(data), Mode: 0o644} }

func TestSymlinksNeverLeaveTheRoot(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(outside, []byte("outside"), 0o644))
	climb := strings.Repeat("../", 20)
	root := roottest.New(t, roottest.Files{
		"/absolute": "-> " + outside, "/etc/climbing": "-> " + climb + outside, "/folder": "-> " + filepath.Dir(outside),
	})
	for _, name := range []string{"/absolute", "/etc/climbing", "/folder/file", "/" + climb + outside} {
		if data, err := root.View().ReadFile(name); !rootfs.IsAbsent(err) {
			t.Errorf("%s reads as %q, %v", name, data, err)
		}
		must(t, root.Put(name, text("inside")))
		if got := roottest.Read(t, root.View(), outside); got != "inside" {
			t.Errorf("a write to %s left %q in the root", name, got)
		}
		must(t, root.Put(name, nil))
	}
	if root.Swap(rootfs.Change{Path: "/folder/file", After: text("inside")}) == nil {
		t.Error("a change was made through a symlink that its plan had not seen")
	}
	if data, err := os.ReadFile(outside); string(data) != "outside" {
		t.Errorf("the file outside holds %q, %v", data, err)
	}
}

func TestWhatCannotBeReadIsNeverReplaced(t *testing.T) {
	root := roottest.New(t, roottest.Files{
		"/loop": "-> /back", "/back": "-> loop", "/folder/file": "",
		"/huge": strings.Repeat("x", rootfs.MaxFileSize+1), "/largest": strings.Repeat("x", rootfs.MaxFileSize),
	})
	must(t, syscall.Mkfifo(filepath.Join(root.Dir(), "fifo"), 0o644))
	for name, want := range map[string]error{
		"/loop": syscall.ELOOP, "/fifo": rootfs.ErrNotRegular, "/folder": rootfs.ErrNotRegular, "/huge": rootfs.ErrTooLarge, "/largest": nil,
	} {
		view := root.View()
		if _, err := view.ReadFile(name); !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), root.Dir()) {
			t.Errorf("read %s: %v, want %v under the node's name for it", name, err, want)
		}
		if err := view.Write(name, nil, 0o644); !errors.Is(err, want) {
			t.Errorf("write %s: %v, want %v", name, err, want)
		}
	}
}

func TestDraftsStayInTheirFork(t *testing.T) {
	root := roottest.New(t, roottest.Files{"/etc/a": "old", "/etc/b": "old", "/etc/same": "same", "/link": "-> /etc/a"})
	must(t, os.Chmod(filepath.Join(root.Dir(), "etc/a"), 0o644), os.Chmod(filepath.Join(root.Dir(), "etc/b"), 0o644))
	view := root.View()
	fork := view.Fork()
	must(t, fork.Write("/link", []byte("new"), 0o600), fork.Remove("/etc/b"),
		fork.Write("/etc/d/c", []byte("new"), 0o644), fork.Write("/etc/same", []byte("same"), 0o600))
	want := []rootfs.Change{{Path: "/etc/a", Before: text("old"), After: text("new")}, {Path: "/etc/b", Before: text("old")}, {Path: "/etc/d/c", After: text("new")}}
	if diff := cmp.Diff(want, fork.Changes()); diff != "" {
		t.Error(diff)
	}
	if got := fork.Glob("/etc/*"); !slices.Equal(got, []string{"/etc/a", "/etc/d", "/etc/same"}) {
		t.Errorf("the fork lists %q", got)
	}
	if view.Exists("/etc/d") || roottest.Read(t, view, "/etc/a") != "old" || roottest.Read(t, root.View(), "/etc/b") != "old" {
		t.Error("a draft shows outside its fork")
	}
	roottest.Write(t, root, roottest.Files{"/etc/a": "later"})
	if got := roottest.Read(t, view, "/etc/a"); got != "old" {
		t.Errorf("a view changed its answer to %q", got)
	}
}

func TestInputsCoverLinksAbsentFilesAndListings(t *testing.T) {
	view := roottest.New(t, roottest.Files{"/etc/link": "-> /data/file", "/data/file": "", "/data/other": "", "/list/a": ""}).View()
	roottest.Read(t, view.Fork(), "/etc/link")
	view.Exists("/etc/absent")
	view.Glob("/list/*.conf")
	want := rootfs.Inputs{
		"/":     {Names: map[string]bool{"etc": true, "data": true, "list": true}},
		"/etc":  {Names: map[string]bool{"link": true, "absent": true}},
		"/data": {Names: map[string]bool{"file": true}},
		"/list": {Listed: true},
	}
	if diff := cmp.Diff(want, view.Inputs()); diff != "" {
		t.Error(diff)
	}
}
