package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"kubemoor/internal/rootfs/roottest"
)

// The sweeps run every node command on a node of each distribution, some
// thousand times, and so call the command line in this process.

const (
	// planted starts every secret. In testdata/sweep, each stands as SECRET.
	planted = "planted"
	// hangsAfter is only there to fail a command that never ends.
	hangsAfter = 30 * time.Second
)

var secretMark, servedAt = regexp.MustCompile(`\bSECRET\b`), regexp.MustCompile(`"address":"([^"]+)"`)

// sweptNode is a node from testdata/sweep, on which the intent asks for a change.
type sweptNode struct {
	name, version, kubeconfig string
	files                     roottest.Files
	api                       *mockAPI
	root, log                 string
}

func sweptNodes() []sweptNode {
	return []sweptNode{
		{name: "kubeadm", version: "1.25.3", kubeconfig: "/etc/kubernetes/kubelet.conf"},
		{name: "aks-engine", version: "1.21.10", kubeconfig: "/var/lib/kubelet/kubeconfig"},
		{name: "kubelet", version: "1.30.3", kubeconfig: "/etc/kubernetes/kubelet.conf"},
		{name: "rke2", version: "1.33.4", kubeconfig: "/var/lib/rancher/rke2/agent/kubelet.kubeconfig"},
		{name: "k3s", version: "1.33.4", kubeconfig: "/var/lib/rancher/k3s/agent/kubelet.kubeconfig"},
	}
}

func forEachNode(t *testing.T, sweep func(*testing.T, *sweptNode)) {
	for _, node := range sweptNodes() {
		t.Run(node.name, func(t *testing.T) { sweep(t, node.load(t)) })
	}
}

// load numbers the node's secrets, and lays its files out.
func (n sweptNode) load(t *testing.T) *sweptNode {
	archive, err := txtar.ParseFile("testdata/sweep/" + n.name + ".txtar")
	noError(t, err)
	n.api, n.root, n.files = newMockAPI(t), filepath.Join(t.TempDir(), "node"), roottest.Files{}
	n.log = n.root + ".log"
	secrets := 0
	for _, file := range archive.Files {
		n.files["/"+file.Name] = secretMark.ReplaceAllStringFunc(strings.ReplaceAll(string(file.Data), "APISERVER", n.api.URL), func(string) string {
			secrets++
			return fmt.Sprintf("%s%02d", planted, secrets)
		})
	}
	n.lay(t, n.files)
	return &n
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lay makes the root hold these files and no others, each for its owner alone.
func (n *sweptNode) lay(t *testing.T, sets ...roottest.Files) {
	t.Helper()
	noError(t, os.RemoveAll(n.root))
	for _, files := range sets {
		for name, text := range files {
			noError(t, os.MkdirAll(filepath.Dir(n.root+name), 0o755))
			noError(t, os.WriteFile(n.root+name, []byte(text), 0o600))
		}
	}
}

// current returns the regular files that the root holds now.
func (n *sweptNode) current(t *testing.T) roottest.Files {
	t.Helper()
	files := roottest.Files{}
	noError(t, filepath.WalkDir(n.root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(name)
		files[strings.TrimPrefix(name, n.root)] = string(data)
		return err
	}))
	return files
}

// result is all that a command has let out, and its exit status.
type result struct {
	output string
	status int
}

func (n *sweptNode) run(t *testing.T, command string) result {
	t.Helper()
	return n.start(t.Context(), t, command)()
}

// start runs a command in the background, with all that it prints going to n.log.
func (n *sweptNode) start(ctx context.Context, t *testing.T, command string) (wait func() result) {
	t.Helper()
	log, err := os.Create(n.log)
	noError(t, err)
	// The agent logs straight to standard error, so no sweep may run in parallel.
	stderr := os.Stderr
	os.Stderr = log
	args := append(strings.Fields(command), "--root", n.root, "--node-name=host")
	if n.version != "" {
		args = append(args, "--kubernetes-version", n.version)
	}
	root, ended := newRoot(), make(chan error, 1)
	root.SetOut(log)
	root.SetArgs(args)
	go func() { ended <- root.ExecuteContext(ctx) }()
	return func() result {
		t.Helper()
		defer func() { os.Stderr, _ = stderr, log.Close() }()
		select {
		case err = <-ended:
		case <-time.After(hangsAfter):
			t.Fatalf("%s does not end", command)
		}
		return result{fmt.Sprintln(n.printed(), err), exitStatus(err)}
	}
}

func (n *sweptNode) printed() string {
	text, _ := os.ReadFile(n.log) // start has created it
	return string(text)
}

// serve runs the daemon for one look at the node. The output holds its log and
// its metrics, and with announces also the condition and the Events.
func (n *sweptNode) serve(t *testing.T, flags string, announces bool) result {
	t.Helper()
	if n.api.forget(); announces {
		flags += " --kubeconfig=" + n.api.kubeconfig
	}
	ctx, stop := context.WithTimeout(t.Context(), hangsAfter)
	defer stop()
	wait := n.start(ctx, t, "run --log-level=debug --listen=127.0.0.1:0 "+flags)
	get := func(page string) string {
		if address := servedAt.FindStringSubmatch(n.printed()); address != nil {
			return fetch("http://" + address[1] + page)
		}
		return ""
	}
	for get("/readyz") != "ok\n" || announces && !n.api.hasReport() {
		if time.Sleep(time.Millisecond); ctx.Err() != nil {
			t.Fatalf("the daemon is not ready, or has announced only %q:\n%s", n.api.written(), wait().output)
		}
	}
	metrics := get("/metrics")
	stop()
	got := wait()
	got.output += metrics + strings.Join(n.api.written(), "\n")
	return got
}

func fetch(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body) // a page cut short fails the check
	return string(page)
}

// mockAPI shows one Node, takes its condition and Events, and refuses the rest.
type mockAPI struct {
	*httptest.Server
	// kubeconfig leads to it from outside any root.
	kubeconfig string
	mu         sync.Mutex
	writes     []string
}

func newMockAPI(t *testing.T) *mockAPI {
	api := &mockAPI{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	api.Server = httptest.NewServer(api)
	t.Cleanup(api.Close)
	noError(t, os.WriteFile(api.kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", api.URL), 0o600))
	return api
}

func (a *mockAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const node = `{"kind": "Node", "metadata": {"name": "host", "uid": "1"}}`
	answer := node
	switch {
	case r.Method != http.MethodGet:
		body, _ := io.ReadAll(r.Body) // a write that is cut short is no write
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.writes = append(a.writes, string(body)); r.Method == http.MethodPost {
			answer = `{"kind": "Event"}`
		}
	case r.URL.Query().Has("watch"):
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	case r.URL.Path == "/api/v1/nodes":
		answer = `{"kind": "NodeList", "metadata": {"resourceVersion": "1"}, "items": [` + node + `]}`
	case r.URL.Path != "/api/v1/nodes/host":
		w.WriteHeader(http.StatusForbidden)
	}
	_, _ = io.WriteString(w, answer)
}

func (a *mockAPI) written() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.writes)
}

func (a *mockAPI) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writes = nil
}

// hasReport reports whether a condition has come, and an Event for each of its findings.
func (a *mockAPI) hasReport() bool {
	writes := a.written()
	if len(writes) == 0 {
		return false
	}
	_, fields, _ := strings.Cut(writes[0], "[kubemoor findings=")
	findings, _, _ := strings.Cut(fields, " ")
	return len(writes) > strings.Count(findings, ":")
}
