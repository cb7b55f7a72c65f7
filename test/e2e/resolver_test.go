//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/unit"
	"kubemoor/internal/systemd/unit/unittest"
	"kubemoor/test/testnode"
)

var resolverSeed = flag.Uint64("resolver-seed", 1, "seed of the services that TestResolverAgreesWithSystemd generates")

const generatedServices = 300

// argvRecorder stands in for every service's program.
const argvRecorder = `#!/bin/sh
out=/run/recorded/${0##*/}
for arg; do printf '%s\0' "$arg"; done >"$out.args"
cat /proc/$$/environ >"$out.env"
`

// launch is what became of a service, by systemd or by the resolver.
type launch struct {
	Starts bool
	Args   []string
	Env    map[string]string
}

// trialService is a service that is both resolved and really started.
type trialService struct {
	stem, name string
	files      roottest.Files
}

func TestResolverAgreesWithSystemd(t *testing.T) {
	t.Parallel()
	node := testnode.Boot(t)
	installHelper(t, node, "systemdprobe")
	generator := unittest.New(*resolverSeed)
	services := writtenServices()
	for i := range generatedServices {
		stem := fmt.Sprintf("gen%d", i)
		name, files := generator.Service(stem)
		services = append(services, trialService{stem, name, files})
	}
	all := maps.Clone(unittest.Common)
	for _, service := range services {
		maps.Copy(all, service.files)
		all[unittest.Program(service.stem)] = "-> /usr/local/bin/record"
	}
	node.WriteFile("/usr/local/bin/record", argvRecorder)
	node.Run("chmod", "755", "/usr/local/bin/record")
	copyToNode(t, node, all)
	started := compareLaunches(t, node, services)
	if len(started) < len(services)/2 || len(started) > len(services)*19/20 {
		t.Errorf("%d of %d services start, which tests too little of one outcome", len(started), len(services))
	}

	facts := roottest.Files{}
	for _, name := range []string{"/etc/hostname", "/etc/machine-id", "/etc/os-release"} {
		facts[name] = node.ReadFile(name)
	}
	edited := roottest.Files{}
	for _, service := range started {
		changes := editAtRandom(t, generator, service, facts)
		maps.Copy(service.files, changes)
		maps.Copy(edited, changes)
	}
	if len(edited) < len(started) {
		t.Errorf("only %d files of %d services were edited", len(edited), len(started))
	}
	copyToNode(t, node, edited)
	if again := compareLaunches(t, node, started); len(again) != len(started) {
		t.Errorf("%d services started before the edits and %d after", len(started), len(again))
	}
	t.Logf("%d services, of which %d start; %d files edited", len(services), len(started), len(edited))
}

// writtenServices are the known pitfalls, and what the generator leaves out.
func writtenServices() []trialService {
	var services []trialService
	add := func(lines, envFile string) {
		stem := fmt.Sprintf("written%d", len(services))
		text := "[Service]\nEnvironment=A=--from=unit\nEnvironmentFile=-/etc/generated/%N\n" + strings.ReplaceAll(lines, "PROGRAM", unittest.Program(stem))
		services = append(services, trialService{stem, stem + ".service", roottest.Files{
			"/etc/systemd/system/" + stem + ".service": text, "/etc/generated/" + stem: envFile,
		}})
	}
	for _, envFile := range []string{
		"A=\n", "A=--a=1\r\n", "A = \"--a=1\"\n", "\ufeffA=--a=1\n", "export A=--a=1\n", unittest.UTF16("A=--a=1\n"),
		"# note \\\nA=--a=1\n", "# note \\\r\nA=--a=1\r\n", "A=--a=1 # note\n", "A=\"--a=1\" # note\n", "A=--a=1\nA=--a=2\n", "A=$A --a=1\n",
		"A=--a=1 \\\n--b=2\n", "A=--a=1 \\\r\n--b=2\r\n", "A=\"--a=1\nB=2\n", "A=--a=1\nB=caf\xe9\n", "A=--a=1\n\x00",
		"A=--a=1\nB=" + strings.Repeat("x", 128<<10-3), "A=--a=1\nB=" + strings.Repeat("x", 128<<10-2),
	} {
		add("ExecStart=PROGRAM $A\n", envFile)
	}
	for _, lines := range []string{
		"Type=oneshot\nExecStart=/bin/true ; /bin/true\nExecStart=PROGRAM $A\n",
		"ExecStart=/bin/true\nExecStart=PROGRAM $A\n",
		"ExecStart=@PROGRAM $UNSET $A second\n",
		"ExecStart=PROGRAM $ $A/b ${} ${A $$A \"$A $A\" ;x\n",
		"ExecStart=PROGRAM %C %d %E %L %S %T %V %g %G %U %q %Y %b %v %A %B %M %W\n",
		"ExecStart=${A}/program\n",
		"ExecStart=\n",
	} {
		add(lines, "")
	}
	return services
}

func editAtRandom(t *testing.T, generator *unittest.Generator, service trialService, facts roottest.Files) roottest.Files {
	t.Helper()
	view := roottest.New(t, unittest.Common, facts, service.files).View()
	for range 3 {
		loaded, err := unit.Load(view, service.name)
		if err != nil {
			t.Fatal(err)
		}
		// A refusal drafts nothing; the package's own tests say when one is right.
		_ = generator.Edit(loaded).Draft(view)
	}
	changes := roottest.Files{}
	for _, change := range view.Changes() {
		changes[change.Path] = string(change.After.Data)
	}
	return changes
}

// compareLaunches starts the services, and returns those that ran.
func compareLaunches(t *testing.T, node *testnode.Node, services []trialService) (started []trialService) {
	t.Helper()
	var names []string
	for _, service := range services {
		names = append(names, service.name)
	}
	recorded := startAndRecord(t, node, names)
	var resolved map[string]struct {
		Starts   bool
		Program  string
		Args     [][]byte
		Env      map[string]string
		Problems []string
	}
	if err := json.Unmarshal([]byte(node.Run(append([]string{systemdProbe, "/", "load"}, names...)...)), &resolved); err != nil {
		t.Fatal(err)
	}
	for _, service := range services {
		actual, predicted := launch{Env: map[string]string{}}, launch{}
		if args, ran := recorded[service.stem+".args"]; ran {
			actual.Starts, actual.Args, started = true, args, append(started, service)
			for _, assignment := range recorded[service.stem+".env"] {
				name, value, _ := strings.Cut(assignment, "=")
				actual.Env[name] = value
			}
		}
		answer := resolved[service.name]
		if answer.Starts && answer.Program == unittest.Program(service.stem) {
			predicted = launch{Starts: true, Env: answer.Env}
			for _, arg := range answer.Args {
				predicted.Args = append(predicted.Args, string(arg))
			}
		}
		foreign := func(name, _ string) bool { return !slices.Contains(unittest.Variables, name) }
		maps.DeleteFunc(actual.Env, foreign)
		maps.DeleteFunc(predicted.Env, foreign)
		if diff := cmp.Diff(actual, predicted, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-systemd +resolver):\n%sproblems: %q\nfiles: %.2000q\n%s", service.name, diff, answer.Problems, service.files, node.Journal(service.name))
		}
	}
	return started
}

// startAndRecord returns the NUL-terminated fields of each recorded file.
func startAndRecord(t *testing.T, node *testnode.Node, names []string) map[string][]string {
	t.Helper()
	node.Shell("rm -rf /run/recorded; mkdir /run/recorded; systemctl daemon-reload")
	// Some cannot start, which shows in what they have not recorded.
	node.Try(append([]string{"systemctl", "start", "--"}, names...)...)
	node.Eventually("every service has ended", func() error {
		busy := node.Run("systemctl", "list-units", "--no-legend", "--type=service", "--state=active,activating,deactivating", "gen[0-9]*", "written*")
		if busy != "" {
			return errors.New(busy)
		}
		return nil
	})
	node.Run("tar", "-cf", "/run/recorded.tar", "-C", "/run/recorded", ".")
	archive := tar.NewReader(strings.NewReader(node.ReadFile("/run/recorded.tar")))
	recorded := map[string][]string{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return recorded
		}
		data, readErr := io.ReadAll(archive)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		fields := strings.Split(string(data), "\x00")
		recorded[path.Base(header.Name)] = fields[:len(fields)-1]
	}
}

// copyToNode sends files as one archive, since a command for each is slow.
func copyToNode(t *testing.T, node *testnode.Node, files roottest.Files) {
	t.Helper()
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for name, text := range files {
		header := &tar.Header{Name: name[1:], Mode: 0o644, Size: int64(len(text))}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			header, text = &tar.Header{Name: name[1:], Typeflag: tar.TypeSymlink, Linkname: target}, ""
		}
		err := archive.WriteHeader(header)
		if _, writeErr := io.WriteString(archive, text); errors.Join(err, writeErr) != nil {
			t.Fatal(err, writeErr)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	node.WriteFile("/run/files.tar", buffer.String())
	node.Run("tar", "--extract", "--touch", "--file=/run/files.tar", "--directory=/")
}

const systemdProbe = "/usr/local/bin/systemdprobe"
