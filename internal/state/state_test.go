package state_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/state"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func lock(t *testing.T, root *rootfs.Root) *state.Store {
	t.Helper()
	store, err := state.Lock(t.Context(), root)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestOneWriterAtATime(t *testing.T) {
	root := roottest.New(t)
	store := lock(t, root)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := state.Lock(ctx, root); !errors.Is(err, state.ErrBusy) || !state.IsBeingWritten(root) {
		t.Errorf("a second writer got %v", err)
	}
	if must(t, store.Close()); state.IsBeingWritten(root) {
		t.Error("the lock outlasts its holder")
	}
}

func TestHistoryIsBoundedAndPrivate(t *testing.T) {
	root := roottest.New(t)
	store := lock(t, root)
	const count = state.MaxHistory + 3
	for i := 1; i <= count; i++ {
		transaction := &state.Transaction{
			Fingerprint: strconv.Itoa(i), Kept: &state.Ending{Hold: &state.Hold{Fingerprint: strconv.Itoa(i)}},
			Changes: []rootfs.Change{{Path: "/file", Before: &rootfs.Content{Data: []byte("secret")}}},
		}
		must(t, store.Begin(transaction), store.Finish(transaction))
	}
	names, err := root.View().ReadDir(state.Dir + "/journal")
	last, lastErr := store.Last()
	current, loadErr := state.Load(root.View())
	must(t, err, lastErr, loadErr)
	if len(names) != state.MaxHistory || last.Fingerprint != strconv.Itoa(count) || len(current.Holds) >= count {
		t.Errorf("%d entries, the last is %s, %d holds", len(names), last.Fingerprint, len(current.Holds))
	}
	must(t, filepath.Walk(filepath.Join(root.Dir(), state.Dir), func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	}))
}

// Nodes have files like these, so testdata/format1 must never be edited.
func TestFormat1KeepsOpening(t *testing.T) {
	root := roottest.New(t)
	must(t, os.CopyFS(filepath.Join(root.Dir(), state.Dir), os.DirFS("testdata/format1")))
	store := lock(t, root)
	current, err := state.Load(root.View())
	originals, originalsErr := state.LoadOriginals(root)
	last, lastErr := store.Last()
	pending, pendingErr := state.Pending(root)
	must(t, err, originalsErr, lastErr, pendingErr)

	then, old := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), &rootfs.Content{Data: []byte("old"), Mode: 0o644}
	accepted := &state.Accepted{Text: "provider: other\n", Path: "/etc/kubemoor/config.yaml", InRoot: true, Controller: node.External}
	exported := cmpopts.IgnoreUnexported(state.State{}, state.Originals{}, state.Transaction{})
	if diff := cmp.Diff(&state.State{
		Accepted: accepted, Files: map[string]state.File{"/etc/token": {Digest: "d0", Since: then}},
		Holds: []state.Hold{{Fingerprint: "f0", Kind: state.Unhealthy, Reason: "kubelet crashed 3 times", Time: then}},
	}, current, exported) + cmp.Diff(&state.Originals{
		Files: map[string]state.Original{"/etc/default/kubelet": {Content: old, Written: "d1"}}, CreatedDirs: []string{"/etc/site"},
	}, originals, exported) + cmp.Diff(&state.Transaction{
		Time: then, Fingerprint: "f1", Unit: "kubelet.service", Changes: []rootfs.Change{{Path: "/etc/default/kubelet", Before: old}},
		CreatedDirs: []string{"/etc/site"}, Restarted: true, RestartOwed: true, Previous: accepted,
	}, last, exported); diff != "" {
		t.Error(diff)
	}

	// The pending one is a rollback that was killed after its commit point.
	must(t, store.Finish(pending))
	current, err = state.Load(root.View())
	last, lastErr = store.Last()
	must(t, err, lastErr)
	if hold, _ := current.HoldOn("f1"); hold.Kind != state.ByOperator || last != nil || state.HasPending(root.View()) {
		t.Errorf("hold %+v, last %+v", hold, last)
	}
}

func TestUnusableStateIsReportedAndKept(t *testing.T) {
	const name = state.Dir + "/state.json"
	for text, want := range map[string]string{
		`{"version":2}`: "newer kubemoor", `{"version":1,"holds":"secret"}`: "damaged", `secret`: "damaged", `{}`: "damaged", ``: "damaged",
	} {
		root := roottest.New(t, roottest.Files{name: text})
		err := lock(t, root).Update(func(*state.State) {})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") || roottest.Read(t, root.View(), name) != text {
			t.Errorf("%q: %v, want %q and the file left alone", text, err, want)
		}
	}
}

func TestTheLargestIntentReadsBackAndAHugeRecordIsNotRead(t *testing.T) {
	root := roottest.New(t, roottest.Files{state.Dir + "/journal/pending.json": "{"})
	text, earlier := strings.Repeat("\n", rootfs.MaxFileSize), root.View()
	earlier.Exists(state.Dir + "/state.json")
	must(t, lock(t, root).Update(func(s *state.State) { s.Accepted = &state.Accepted{Text: text} }))
	view := root.View()
	if stored, err := state.Load(view); err != nil || stored.Accepted.Text != text || state.ChangedSince(view) || !state.ChangedSince(earlier) {
		t.Errorf("the intent does not read back as the one change: %v", err)
	}
	must(t, os.Truncate(filepath.Join(root.Dir(), state.Dir, "journal/pending.json"), 1<<30))
	if _, err := state.Pending(root); err == nil || !strings.Contains(err.Error(), "pending.json is larger than the limit") {
		t.Error(err)
	}
}

// Whatever the files hold, a pending transaction is ended or reported, and no message quotes a backup.
func FuzzStoredFiles(f *testing.F) {
	sample := func(name string) string {
		data, _ := os.ReadFile("testdata/format1/" + name)
		return string(data)
	}
	f.Add(sample("state.json"), sample("journal/pending.json"), sample("originals.json"))
	f.Add(`{"version":1}`, `{"version":1,"changes":[{"path":"/a"}],"kept":{}}`, `{"version":1,"files":null}`)
	f.Fuzz(func(t *testing.T, current, pending, originals string) {
		root := roottest.New(t, roottest.Files{
			state.Dir + "/state.json": " " + current, state.Dir + "/journal/pending.json": " " + pending, state.Dir + "/originals.json": " " + originals,
		})
		transaction, err := state.Pending(root)
		if err == nil && transaction.Kept == nil {
			return
		} else if err == nil {
			err = lock(t, root).Finish(transaction)
		}
		if state.HasPending(root.View()) != (err != nil) {
			t.Errorf("the journal and the error disagree: %v", err)
		}
		if err != nil && !strings.Contains(err.Error(), "is damaged") && !strings.Contains(err.Error(), "newer kubemoor") && !strings.HasPrefix(err.Error(), "encode ") {
			t.Errorf("unexpected message: %v", err)
		}
	})
}
