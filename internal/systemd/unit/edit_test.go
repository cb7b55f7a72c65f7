package unit_test

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/unit"
	"kubemoor/internal/systemd/unit/unittest"
)

type change func(*unit.Service, *rootfs.View) error

func indexOf(service *unit.Service, arg string) int {
	return slices.Index(unittest.Texts(service.Args), arg)
}

func replace(old, text string) change {
	return func(s *unit.Service, view *rootfs.View) error { return s.ReplaceArg(view, indexOf(s, old), text) }
}

func remove(first string, count int) change {
	return func(s *unit.Service, view *rootfs.View) error { return s.RemoveArgs(view, indexOf(s, first), count) }
}

func add(text string, prefer ...string) change {
	return func(s *unit.Service, view *rootfs.View) error { return s.AppendArg(view, text, prefer...) }
}

func unset(name string) change {
	return func(s *unit.Service, view *rootfs.View) error { return s.UnsetVariable(view, name) }
}

// draft makes a change, and returns the new text of every file that it touched.
func draft(t *testing.T, do change, trees ...files) (files, error) {
	t.Helper()
	view := roottest.New(t, trees...).View()
	err := do(load(t, view, kubelet), view)
	changed := files{}
	for _, each := range view.Changes() {
		changed[each.Path] = string(each.After.Data)
	}
	return changed, err
}

func expectDraft(t *testing.T, do change, want files, trees ...files) {
	t.Helper()
	got, err := draft(t, do, trees...)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

type textCase struct {
	before string
	do     change
	after  string
}

func TestEditEnvironmentFile(t *testing.T) {
	tree := files{vendorUnit: "[Service]\nEnvironmentFile=-" + defaultFile + "\nExecStart=/bin/x $X\n"}
	for title, test := range map[string]textCase{
		"replace":                       {"# c\r\nX = '--a=1  --b=2'\r\n", replace("--a=1", "--a=3"), "# c\r\nX = '--a=3  --b=2'\r\n"},
		"replace within quotes":         {`X=--a="1" --b`, replace("--a=1", "--a=3"), `X=--a="3" --b`},
		"replace name and quotes":       {`X=--a="1" --b`, replace("--a=1", "--c"), `X=--c --b`},
		"replace an empty value":        {"X=--a=\n", replace("--a=", "--a=1"), "X=--a=1\n"},
		"remove the first":              {`X="--a --b --c"`, remove("--a", 1), `X="--b --c"`},
		"remove two in the middle":      {`X="--a --b v --c"`, remove("--b", 2), `X="--a --c"`},
		"remove the only one":           {"X=\"--a\"\n", remove("--a", 1), "X=\"\"\n"},
		"remove a line":                 {"X=\"--a \\\n  --b \\\n  --c\"\n", remove("--b", 1), "X=\"--a \\\n  --c\"\n"},
		"remove the last line":          {"X=--a \\\n  --b\nY=1\n", remove("--b", 1), "X=--a\nY=1\n"},
		"remove the only line":          {"X=\\\n  --a\nY=1\n", remove("--a", 1), "X=\"\"\nY=1\n"},
		"remove and uncover a quote":    {`X=--a "b c"`, remove("--a", 1), `X="'b c'"`},
		"append":                        {"X=\"--a\"\n", add("--n"), "X=\"--a --n\"\n"},
		"append to a bare value":        {"X=--a=5% \r\n", add("--n"), "X=--a=5% --n \r\n"},
		"append to an empty value":      {"X=\n", add("--n"), "X=\"--n\"\n"},
		"append a line":                 {"X=--a \\\n  --b\n", add("--n"), "X=--a \\\n  --b \\\n  --n\n"},
		"append past an inner quote":    {"X=--a 'b\n", add("--n"), "X=\"--a b --n\"\n"},
		"assign":                        {"Y=1\r\n", add("--n"), "Y=1\r\nX=\"--n\"\r\n"},
		"assign without a final break":  {"Y=1", add("--n"), "Y=1\nX=\"--n\""},
		"assign after a BOM":            {"\ufeff", add("--n"), "\ufeff\nX=\"--n\""},
		"assign after an open comment":  {"# c \\\n", add("--n"), "# c \\\n\nX=\"--n\"\n"},
		"assign after an open value":    {"Y=1\\", add("--n"), "Y=1\\\n\nX=\"--n\""},
		"unset":                         {"X=1\n# c\n  X=\"2\n3\"\nY=1\n", unset("X"), "X=1\n# c\nY=1\n"},
		"unset without the final break": {"Y=1\r\nX=2", unset("X"), "Y=1"},
	} {
		t.Run(title, func(t *testing.T) {
			expectDraft(t, test.do, files{defaultFile: test.after}, tree, files{defaultFile: test.before})
		})
	}
}

func TestEditUnitFile(t *testing.T) {
	const run = "\nExecStart=/bin/x $X\n"
	for title, test := range map[string]textCase{
		"replace keeps quotes":     {"ExecStart=/bin/x \\\n\t'a=1' \\\n\n", replace("a=1", "b=2"), "ExecStart=/bin/x \\\n\t'b=2' \\\n\n"},
		"replace a specifier":      {"ExecStart=/bin/x --a=%N --b=%N", replace("--a=kubelet", "--a=k"), "ExecStart=/bin/x --a=k --b=%N"},
		"replace by the variable":  {"Environment=P=1\nExecStart=/bin/x --a=${P}", replace("--a=1", "--a=2"), "Environment=P=2\nExecStart=/bin/x --a=${P}"},
		"replace a shared piece":   {"Environment=P=1\nExecStop=/bin/y $P\nExecStart=/bin/x --a=${P}", replace("--a=1", "--a=2"), "Environment=P=1\nExecStop=/bin/y $P\nExecStart=/bin/x --a=2"},
		"remove pieces":            {"Environment=P=1\nExecStart=/bin/x --a=${P} --b", remove("--a=1", 1), "Environment=P=1\nExecStart=/bin/x --b"},
		"remove lines":             {"ExecStart=/bin/x \\\n\t'--a' \\\n\t'v' \\\n\n", remove("--a", 2), "ExecStart=/bin/x \\\n\n"},
		"remove the last line":     {"ExecStart=/bin/x \\\r\n  --a\r\nNice=1", remove("--a", 1), "ExecStart=/bin/x\r\nNice=1"},
		"remove below a comment":   {"ExecStart=/bin/x \\\n# c\n  --a\nNice=1", remove("--a", 1), "ExecStart=/bin/x\n# c\nNice=1"},
		"remove from two places":   {"Environment=X=v\nExecStart=/bin/x --a $X", remove("--a", 2), "Environment=X=\nExecStart=/bin/x $X"},
		"append to the command":    {"ExecStart=/bin/x --a\n", add("--n"), "ExecStart=/bin/x --a --n\n"},
		"append a line":            {"ExecStart=/bin/x \\\n\t'--a' \\\n\n", add("--n"), "ExecStart=/bin/x \\\n\t'--a' \\\n\t--n \\\n\n"},
		"append to an item":        {`Environment="X=%N" Y=1` + run, add("--n"), `Environment="X=%N --n" Y=1` + run},
		"append to a bare item":    {"Environment=X=%N" + run, add("Y=1"), `Environment="X=%N Y=1"` + run},
		"append to an empty item":  {"Environment=X=" + run, add("--n"), `Environment="X=--n"` + run},
		"append past a double use": {"Environment=X=a\nExecStart=/bin/x $X $X", add("--n", "X"), "Environment=X=a\nExecStart=/bin/x $X $X --n"},
		"unset one item":           {`Environment=W=1 "X=2 3" Y=4` + run, unset("X"), "Environment=W=1 Y=4" + run},
		"unset the only item":      {"Environment=W=1\nEnvironment=X=2" + run, unset("X"), "Environment=W=1" + run},
	} {
		t.Run(title, func(t *testing.T) {
			expectDraft(t, test.do, files{adminUnit: "[Service]\n" + test.after}, files{adminUnit: "[Service]\n" + test.before})
		})
	}
}

func TestWhereEditsLand(t *testing.T) {
	own := unit.OwnDropIn(kubelet)
	restated := func(lines string) files {
		return files{own: "# Generated by kubemoor, which overwrites any change made here.\n" +
			"# It holds cloud settings for lines whose own files kubemoor leaves alone.\n[Service]\n" + lines}
	}
	const setsExtra = "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--a\n"
	for title, test := range map[string]struct {
		files files
		do    change
		want  files
	}{
		"new file":           {nil, add("--n", "NOT_EXPANDED"), files{defaultFile: "KUBELET_EXTRA_ARGS=\"--n\"\n"}},
		"preferred variable": {nil, add("--n", "KUBELET_KUBEADM_ARGS"), files{flagsFile: "KUBELET_KUBEADM_ARGS=\"--runtime=x --n\"\n"}},
		"winning assignment": {files{adminConf: setsExtra}, add("--n"), files{adminConf: "[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS=--a --n\"\n"}},
		"no lasting file": {
			files{adminConf: "[Service]\nEnvironmentFile=\nEnvironmentFile=-/run/e\nEnvironmentFile=-/etc/e/*\nEnvironmentFile=" + flagsFile},
			add("--n"), restated("Environment=\"KUBELET_EXTRA_ARGS=--n\"\n"),
		},
		"vendor's item":        {nil, replace("--config=/c.yaml", "--config=/d"), restated("Environment=\"KUBELET_CONFIG_ARGS=--config=/d\"\n")},
		"vendor's item, unset": {nil, unset("KUBELET_CONFIG_ARGS"), restated("UnsetEnvironment=KUBELET_CONFIG_ARGS\n")},
		"vendor's command": {
			files{vendorConf: "", vendorUnit: "[Service]\nExecStart=-/bin/x \\\n  --a '%N' \\\n  --b\n"},
			remove("--a", 1), restated("ExecStart=\nExecStart=-/bin/x '%N' --b\n"),
		},
		"vendor's file behind a link": {files{adminConf: "-> /opt/a", "/opt/a": setsExtra}, replace("--a", "--n"), restated("Environment=KUBELET_EXTRA_ARGS=--n\n")},
		"file of all services":        {files{"/etc/systemd/system/service.d/a.conf": setsExtra}, replace("--a", "--n"), restated("Environment=KUBELET_EXTRA_ARGS=--n\n")},
		"existing own drop-in": {
			files{own: "[Unit]\n"}, remove("--config=/c.yaml", 1), files{own: "[Unit]\n[Service]\nEnvironment=\"KUBELET_CONFIG_ARGS=\"\n"},
		},
		"same text":        {nil, replace("--config=/c.yaml", "--config=/c.yaml"), files{}},
		"nothing to unset": {nil, unset("ABSENT"), files{}},
	} {
		t.Run(title, func(t *testing.T) { expectDraft(t, test.do, test.want, kubeadm, test.files) })
	}
}

func TestOwnDropInIsAsPrivateAsWhatItRestates(t *testing.T) {
	for _, lines := range []string{"ExecStart=/bin/x --token=t", "Environment=A=--token=t\nExecStart=/bin/x $A"} {
		for mode, want := range map[fs.FileMode]fs.FileMode{0o644: 0o644, 0o640: 0o600} {
			view := roottest.New(t).View()
			if err := view.Write(vendorUnit, []byte("[Service]\n"+lines), mode); err != nil {
				t.Fatal(err)
			}
			if err := load(t, view, kubelet).AppendArg(view, "--n"); err != nil {
				t.Fatal(err)
			}
			if got, err := view.Stat(unit.OwnDropIn(kubelet)); err != nil || got.Mode != want {
				t.Errorf("%q with mode %s: got %s, %v", lines, mode, got.Mode, err)
			}
		}
	}
}

func TestRefusedEditsDraftNothing(t *testing.T) {
	const twice = "[Service]\nExecStart=\nExecStart=/bin/x $KUBELET_KUBEADM_ARGS $KUBELET_KUBEADM_ARGS --s3cret\n"
	stale := func(s *unit.Service, view *rootfs.View) error {
		fork := view.Fork()
		return errors.Join(s.ReplaceArg(fork, 1, "--a"), s.ReplaceArg(fork, 1, "--b"))
	}
	for title, test := range map[string]struct {
		files files
		do    change
		want  error
	}{
		"blank":                {nil, add("s3cret x"), unit.ErrUnsafeText},
		"dollar":               {nil, replace("--runtime=x", "$s3cret"), unit.ErrUnsafeText},
		"empty":                {nil, add(""), unit.ErrUnsafeText},
		"UTF-16":               {files{defaultFile: unittest.UTF16("A=s3cret\n")}, add("--n"), unit.ErrUnparsable},
		"open quote":           {files{defaultFile: "KUBELET_EXTRA_ARGS=\"--s3cret\n"}, remove("--s3cret", 1), unit.ErrUnparsable},
		"broken drop-in":       {files{adminConf: "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=s3cret\n[x\n"}, add("--n"), unit.ErrUnparsable},
		"second step fails":    {files{adminConf: twice}, func(s *unit.Service, v *rootfs.View) error { return s.RemoveArgs(v, 1, 2) }, unit.ErrNotExact},
		"later vendor drop-in": {files{vendorUnit + ".d/zzz.conf": twice}, remove("--s3cret", 1), unit.ErrNotExact},
		"masked own drop-in":   {files{unit.OwnDropIn(kubelet): "-> /dev/null"}, remove("--config=/c.yaml", 1), unit.ErrNotExact},
		"kubeadm's variable":   {nil, unset("KUBELET_KUBEADM_ARGS"), unit.ErrNotExact},
		"not loaded again":     {nil, stale, unit.ErrStale},
		"no such argument":     {nil, remove("--runtime=x", 2), unit.ErrNoSuchArg},
		"negative index":       {nil, replace("--absent", "--n"), unit.ErrNoSuchArg},
	} {
		t.Run(title, func(t *testing.T) {
			changed, err := draft(t, test.do, kubeadm, test.files)
			if !errors.Is(err, test.want) || strings.Contains(err.Error(), "s3cret") || len(changed) > 0 {
				t.Errorf("got %v, and drafted %q", err, changed)
			}
		})
	}
}
