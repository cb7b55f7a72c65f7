package property

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"kubemoor/internal/agent"
	"kubemoor/internal/agent/plan"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs/roottest"
)

const nodesPerKind = 12

func TestApplyAndRollback(t *testing.T) {
	for kind, generate := range map[string]func(*generator){
		"kubeadm": (*generator).kubeadm, "aks-engine": (*generator).aksEngine, "kubelet": (*generator).plainKubelet,
		"rke2 server": func(g *generator) { g.rancher("rke2", "server") }, "rke2 agent": func(g *generator) { g.rancher("rke2", "agent") },
		"k3s server": func(g *generator) { g.rancher("k3s", "server") }, "k3s agent": func(g *generator) { g.rancher("k3s", "agent") },
	} {
		for seed := range uint64(nodesPerKind) {
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) {
				t.Parallel()
				g := &generator{Rand: rand.New(rand.NewPCG(seed, uint64(len(kind)))), files: roottest.Files{"etc/kubernetes/gce.conf": "[global]\n"}}
				generate(g)
				root := roottest.New(t, g.files)
				// The second intent meets what the first has left behind.
				for range 2 {
					want := g.wish(kind)
					roottest.Write(t, root, roottest.Files{"etc/kubemoor/config.yaml": want.intent})
					check(t, root.Dir(), want)
				}
			})
		}
	}
}

// wish is an intent, and what it must come to.
type wish struct {
	intent   string
	version  catalog.Version
	embedded bool
	kubelet  map[string]string
}

func (g *generator) wish(kind string) wish {
	w := wish{version: catalog.Minor([]int{25, 29, 30, 31, 33, 34, 36}[g.IntN(7)]), kubelet: map[string]string{"cloud-provider": "external"}}
	isRancher := strings.Contains(kind, " ")
	switch choice := g.IntN(4); {
	case choice == 0:
		w.intent, w.kubelet["cloud-provider"] = "provider: none\ncontroller: none\n", ""
	case choice == 1:
		w.intent, w.embedded = "provider: none\n", isRancher
		if !strings.HasSuffix(kind, "server") {
			w.kubelet["cloud-provider"] = ""
		}
	case choice == 2 && !strings.HasPrefix(kind, "k3s"):
		w.intent = "provider: gce\ncontroller: in-tree\n"
		if w.version.Minor < 31 {
			w.kubelet["cloud-provider"] = "gce"
		}
	default:
		w.intent = "provider: gce\n" + g.pick("", "cloudConfig: {path: /etc/kubernetes/gce.conf}\n")
	}
	if g.sometimes() {
		w.kubelet["provider-id"] = "gce://p/z/new"
		w.intent += "providerID: gce://p/z/new\n"
	}
	// A pair of addresses that an earlier intent left would rightly stop an older kubelet.
	if g.hasNodeIP = g.hasNodeIP || g.sometimes(); g.hasNodeIP {
		w.kubelet["node-ip"] = "192.0.2.7"
		if w.version.Minor >= 31 {
			w.kubelet["node-ip"] = g.pick("2001:db8::7", "192.0.2.7,2001:db8::7")
		}
		w.intent += "nodeIP: " + w.kubelet["node-ip"] + "\n"
	}
	w.intent = "apiVersion: kubemoor.io/v1\nkind: NodeCloudConfig\n" + w.intent
	return w
}

func check(t *testing.T, dir string, want wish) {
	t.Helper()
	a, err := agent.New(agent.Options{Root: dir, Version: want.version, Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	before := contents(t, dir)
	t.Logf("version %s, files:\n%s", want.version, strings.Join(before, "\n"))
	apply := func() *agent.Change {
		change, err := a.Apply(t.Context(), plan.Options{Explicit: true})
		if err != nil {
			t.Fatal(err)
		}
		if len(change.Plan.Refusals) > 0 {
			t.Fatalf("refused: %+v", change.Plan.Refusals)
		}
		return change
	}
	first, second := apply(), apply()
	if !second.Plan.Empty() {
		t.Fatalf("a second apply changes %s", second.Plan.Changes()[0].Path)
	}
	if left := second.Findings.Where(func(f finding.Finding) bool { return f.Severity == finding.Error }); len(left) > 0 {
		t.Errorf("errors are left: %+v", left)
	}
	config := second.Snapshot.Config
	for name, value := range want.kubelet {
		if got := config.Settings(catalog.Kubelet)[name].Value; got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
	if config.Embedded != nil && *config.Embedded != want.embedded {
		t.Errorf("embedded is %v", *config.Embedded)
	}
	if diff := cmp.Diff(bystanders(first.Snapshot.Config), bystanders(config)); diff != "" {
		t.Errorf("other settings changed:\n%s", diff)
	}
	if first.Plan.Empty() {
		return
	}
	if _, err := a.Rollback(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("rollback left a difference:\n%s", diff)
	}
	apply()
}

func bystanders(config *node.Config) []string {
	var found []string
	for _, name := range catalog.Components {
		settings := config.Settings(name)
		for _, key := range slices.DeleteFunc(settings.Names(), node.IsCloudKey) {
			if key != catalog.FeatureGates {
				found = append(found, fmt.Sprint(name, " ", key, "=", settings[key].Value))
			}
		}
	}
	return found
}

// contents lists every file but kubemoor's own state, with its mode and bytes.
func contents(t *testing.T, dir string) []string {
	t.Helper()
	var files []string
	err := filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || strings.Contains(name, "/var/lib/kubemoor/") {
			return err
		}
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(name)
		}
		files = append(files, fmt.Sprintf("%s %s %q", strings.TrimPrefix(name, dir), info.Mode(), data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
