package kubelet

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"kubemoor/internal/format/flags"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
)

type object = map[string]any

// asKubelet decodes a file with the kubelet's libraries.
func asKubelet(t *testing.T, view *rootfs.View, name string) (whole object, loads bool) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(roottest.Read(t, view, name)))
	loads = err == nil && json.Unmarshal(data, &whole) == nil
	return whole, loads
}

// fits reports whether a part of a file has the types of fields.
func fits[T any](part any, fields *T) bool {
	data, err := json.Marshal(part)
	return err == nil && json.Unmarshal(data, fields) == nil
}

func drafted(t *testing.T, root *rootfs.Root, name, text string) *rootfs.View {
	t.Helper()
	view := root.View()
	if err := view.Write(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return view
}

func expectSame(t *testing.T, text string, before, after object) {
	t.Helper()
	// An alias follows the edit of its anchor.
	if diff := cmp.Diff(before, after, cmpopts.EquateEmpty()); diff != "" && !strings.Contains(text, "*") {
		t.Fatalf("something else changed:\n%s", diff)
	}
}

// A component gets the words that the kubelet's libraries read, and an edit is
// refused, or else made with every other flag and field left as it was.
func FuzzManifest(f *testing.F) {
	for i, containers := range []string{
		"  - command:\n    - kube-controller-manager\n    - --cloud-provider # note\n    - gce\n    - '--cloud-config=/c'\n    - --v=2\n",
		"  - {name: a}\r\n  - name: kube-controller-manager\r\n    args: [--cloud-config, /c, \"--feature-gates=A=true,DisableCloudProviders=false\"]\r\n",
		"  - <<: &base {command: [/hyperkube, kube-controller-manager]}\n    args:\n      - &a --cloud-provider=aws\n      - >-\n        --v=2\n    x: *a\n",
		"  - command: [kube-controller-manager, --v, 2]\n",
	} {
		f.Add(podHeader+containers, i%2 == 0)
	}
	root := newRoot(f, nil)
	f.Fuzz(func(t *testing.T, text string, external bool) {
		view := drafted(t, root, manifestFile, text)
		before, found := agreeingPod(t, view)
		if !found {
			return
		}
		target := node.Target{Controller: node.NoController}
		if external {
			target.Controller = node.External
		}
		if _, err := node.Reach(Distribution{}, view, release, node.FlagWants(Distribution{}.Read(view, release), target)); err != nil {
			return
		}
		after, _ := agreeingPod(t, view)
		expectSame(t, text, before, after)
	})
}

// agreeingPod returns the libraries' reading without its cloud flags, once kubemoor's has agreed with it.
func agreeingPod(t *testing.T, view *rootfs.View) (rest object, found bool) {
	t.Helper()
	f := readKubelet(view, release)
	f.readStaticPods(release)
	pod := f.pods[catalog.ControllerManager]
	whole, loads := asKubelet(t, view, manifestFile)
	if pod == nil || !loads {
		return nil, false
	}
	spec, _ := whole["spec"].(object)
	all, _ := spec["containers"].([]any)
	var fields struct {
		Command []string `json:"command"`
		Args    []string `json:"args"`
	}
	if pod.position >= len(all) || !fits(all[pod.position], &fields) {
		t.Fatalf("the kubelet has no such container in %v", whole)
	}
	words := flags.Words(slices.Concat(fields.Command, fields.Args))
	if !slices.EqualFunc(words, pod.words, func(a, b flags.Word) bool { return a.Text == b.Text }) {
		t.Fatalf("read %v, and the kubelet %v", pod.words, words)
	}
	container := all[pod.position].(object)
	container["command"], container["args"] = flags.Others(pod.line.Flags), len(pod.line.Stray)
	return whole, true
}

// The provider ID and the gates are those that the kubelet's libraries read, and
// an edit is refused, or else removes the gates that this release rejects and no more.
func FuzzConfigFile(f *testing.F) {
	for _, text := range []string{
		"providerID: 'a://b' # note\nfeatureGates:\n  DisableCloudProviders: yes\n  Other: false\n",
		"x: &g {CSIMigration: true}\r\nfeatureGates:\r\n  <<: [*g, {CSIMigration: false}]\r\n",
		"featureGates: {CSIMigration: true, CSIMigration: off}\nfeatureGates: {DisableCloudProviders: true}\n",
		"providerID: 7\nfeatureGates: {A: \"true\"}\n",
	} {
		f.Add(configHeader + text)
	}
	root := newRoot(f, nil)
	f.Fuzz(func(t *testing.T, text string) {
		view := drafted(t, root, configFile, text)
		config := Distribution{}.Read(view, release)
		if _, loads := asKubelet(t, view, configFile); config.Unreadable || !loads {
			return
		}
		before := agreeingConfig(t, view)
		if _, err := node.Reach(Distribution{}, view, release, node.FlagWants(config, node.Target{Controller: node.NoController})); err != nil {
			return
		}
		expectSame(t, text, before, agreeingConfig(t, view))
	})
}

// agreeingConfig is agreeingPod for the kubelet's own file.
func agreeingConfig(t *testing.T, view *rootfs.View) (rest object) {
	t.Helper()
	var fields struct {
		ProviderID   string          `json:"providerID"`
		FeatureGates map[string]bool `json:"featureGates"`
	}
	whole, loads := asKubelet(t, view, configFile)
	if !loads || !fits(whole, &fields) {
		t.Fatalf("the kubelet rejects %q", roottest.Read(t, view, configFile))
	}
	settings := Distribution{}.Read(view, release).Settings(catalog.Kubelet)
	if got := settings[catalog.ProviderID].Value; got != fields.ProviderID {
		t.Fatalf("read the ID %q, and the kubelet %q", got, fields.ProviderID)
	}
	read := settings.Gates()
	for _, gate := range catalog.Gates {
		got, isRead := read[gate.Name]
		if want, isSet := fields.FeatureGates[gate.Name]; got != want || isRead != isSet {
			t.Fatalf("read the gates %v, and the kubelet %v", read, fields.FeatureGates)
		}
	}
	maps.DeleteFunc(fields.FeatureGates, func(gate string, _ bool) bool { return node.IsCloudKey(node.GateKey(gate)) })
	whole["featureGates"] = fields.FeatureGates
	return whole
}
