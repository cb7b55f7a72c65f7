package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"kubemoor": main}) }

// TestNodeScripts runs the real command line on scratch nodes. Each script's
// own files land in $WORK, and its node lies in $WORK/node. The commands:
//
//	node VERSION TREE...       start afresh from testdata/node/trees, and work inside the node
//	put PATH LINE...           write a file
//	intent LINE...             write the intent below its header
//	encode PATH crlf|bom|utf16 save a file again that way
//	run STATUS ARG...          run kubemoor on the node
//	doctor STATUS ARG...       the same for doctor, whose report the next three check
//	is FIELD VALUE             a top-level field
//	setting COMPONENT FLAG VALUE [SOURCE]
//	findings ID[@SOURCE]...    exactly these findings, in any order
//	converges                  plan writes nothing, apply ends all drift, and a second apply writes nothing
//	refuses                    apply exits with 1 and writes nothing
//	rolls-back                 rollback restores every byte and mode from before converges
//	mode PATH MODE             a file's permissions
//
// No output may hold the word "planted", which every secret in a script does.
func TestNodeScripts(t *testing.T) {
	trees, err := filepath.Abs("testdata/node/trees")
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*scratchNode, []string){
		"node": (*scratchNode).start, "put": (*scratchNode).put, "intent": (*scratchNode).intent, "encode": (*scratchNode).encode,
		"run": (*scratchNode).run, "doctor": (*scratchNode).doctor, "is": (*scratchNode).is, "setting": (*scratchNode).setting,
		"findings": (*scratchNode).findings, "converges": (*scratchNode).converges, "refuses": (*scratchNode).refuses,
		"rolls-back": (*scratchNode).rollsBack, "mode": (*scratchNode).mode,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			node := ts.Value("node").(*scratchNode)
			node.TestScript = ts
			command(node, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/node", Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Cd = filepath.Join(env.WorkDir, "node")
		env.Values["node"] = &scratchNode{trees: trees, root: env.Cd}
		return os.MkdirAll(env.Cd, 0o755)
	}})
}

type scratchNode struct {
	*testscript.TestScript
	trees, root string
	before      map[string]string
	fields      map[string]json.RawMessage
	report      struct {
		Settings map[string]map[string]struct{ Value, Source string }
		Findings []struct{ ID, Source, Message, Fix string }
	}
}

func (n *scratchNode) start(args []string) {
	n.Check(os.RemoveAll(n.root))
	n.Check(os.Mkdir(n.root, 0o755))
	n.Setenv("VERSION", args[0])
	for _, tree := range args[1:] {
		archive, err := txtar.ParseFile(filepath.Join(n.trees, tree+".txtar"))
		n.Check(err)
		for _, file := range archive.Files {
			n.write(file.Name, string(file.Data))
		}
	}
}

func (n *scratchNode) write(name, text string) {
	name = filepath.Join(n.root, name)
	n.Check(os.MkdirAll(filepath.Dir(name), 0o755))
	if target, isLink := strings.CutPrefix(text, "-> "); isLink {
		_ = os.Remove(name)
		n.Check(os.Symlink(strings.TrimSpace(target), name))
		return
	}
	n.Check(os.WriteFile(name, []byte(text), 0o644))
}

func (n *scratchNode) put(args []string) { n.write(args[0], strings.Join(args[1:], "\n")+"\n") }

func (n *scratchNode) intent(args []string) {
	n.put(append([]string{"etc/kubemoor/config.yaml", "apiVersion: kubemoor.io/v1", "kind: NodeCloudConfig"}, args...))
}

func (n *scratchNode) encode(args []string) {
	text := n.ReadFile(args[0])
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	n.write(args[0], map[string]string{"crlf": strings.ReplaceAll(text, "\n", "\r\n"), "bom": "\ufeff" + text, "utf16": string(wide)}[args[1]])
}

func (n *scratchNode) run(args []string) {
	command := append(slices.Clone(args[1:]), "--root", n.root)
	if version := n.Getenv("VERSION"); version != "detect" {
		command = append(command, "--kubernetes-version", version)
	}
	err, status := n.Exec("kubemoor", command...), 0
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		status = exit.ExitCode()
	} else {
		n.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		n.Fatalf("%s exited with %d, want %s", args[1], status, args[0])
	}
	if strings.Contains(n.ReadFile("stdout")+n.ReadFile("stderr"), "planted") {
		n.Fatalf("%s printed a secret", args[1])
	}
}

func (n *scratchNode) doctor(args []string) {
	n.run(append([]string{args[0], "doctor", "-o", "json"}, args[1:]...))
	n.fields, n.report.Settings, n.report.Findings = nil, nil, nil
	n.Check(json.Unmarshal([]byte(n.ReadFile("stdout")), &n.fields))
	n.Check(json.Unmarshal([]byte(n.ReadFile("stdout")), &n.report))
}

func (n *scratchNode) is(args []string) {
	if got := strings.Trim(string(n.fields[args[0]]), `"`); got != args[1] {
		n.Fatalf("%s is %q", args[0], got)
	}
}

func (n *scratchNode) setting(args []string) {
	got := n.report.Settings[args[0]][args[1]]
	if got.Value != args[2] || len(args) > 3 && got.Source != args[3] {
		n.Fatalf("it is %q from %q", got.Value, got.Source)
	}
}

func (n *scratchNode) findings(args []string) {
	var got []string
	for _, found := range n.report.Findings {
		if found.Message == "" || found.Fix == "" {
			n.Fatalf("%s lacks its cause or its fix", found.ID)
		}
		if placed := found.ID + "@" + found.Source; slices.Contains(args, placed) {
			got = append(got, placed)
		} else {
			got = append(got, found.ID)
		}
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, slices.Sorted(slices.Values(args))) {
		n.Fatalf("the findings are %v", got)
	}
}

// files returns every file but kubemoor's own state.
func (n *scratchNode) files() map[string]string {
	files := map[string]string{}
	n.Check(filepath.Walk(n.root, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || strings.Contains(name, "/var/lib/kubemoor/") {
			return err
		}
		text, linkErr := os.Readlink(name)
		if linkErr != nil {
			text = n.ReadFile(name)
		}
		files[name] = fmt.Sprintln(info.Mode(), text)
		return nil
	}))
	return files
}

func (n *scratchNode) keeps(files map[string]string, args ...string) {
	n.run(args)
	if diff := cmp.Diff(files, n.files()); diff != "" {
		n.Fatalf("after %s the files differ:\n%s", args[1], diff)
	}
}

func (n *scratchNode) converges([]string) {
	n.before = n.files()
	n.keeps(n.before, "0", "plan")
	n.run([]string{"0", "apply"})
	n.keeps(n.files(), "0", "apply")
	n.doctor([]string{"0"})
}

func (n *scratchNode) refuses([]string)   { n.keeps(n.files(), "1", "apply") }
func (n *scratchNode) rollsBack([]string) { n.keeps(n.before, "0", "rollback") }

func (n *scratchNode) mode(args []string) {
	info, err := os.Stat(n.MkAbs(args[0]))
	n.Check(err)
	if got := fmt.Sprintf("%04o", uint32(info.Mode().Perm())); got != args[1] {
		n.Fatalf("the mode is %s", got)
	}
}
