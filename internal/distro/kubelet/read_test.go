package kubelet

import (
	"fmt"
	"strings"
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/rootfs/roottest"
)

type tree = roottest.Files

func TestWhichManifestIsRead(t *testing.T) {
	const manager = podHeader + "  - command: [kube-controller-manager, --cloud-provider=external]\n"
	container := func(text string) tree { return tree{manifestFile: podHeader + "  - " + text + "\n"} }
	for name, c := range map[string]struct {
		files tree
		// want is the controller manager's provider, or "absent".
		want string
	}{
		"a relative path starts at the config file": {
			tree{configFile: configHeader + "staticPodPath: pods\n", "/var/lib/kubelet/pods/a": manager}, "external",
		},
		"a relative flag starts at the working directory": {
			tree{unitFile: runs("--pod-manifest-path=pods\nWorkingDirectory=/srv"), "/srv/pods/a": manager}, "external",
		},
		"an empty flag beats the file": {tree{unitFile: runs("--pod-manifest-path="), manifestFile: manager}, "absent"},
		"a drop-in clears the path": {
			tree{unitFile: runs("--config-dir=/d"), "/d/a.conf": configHeader + "staticPodPath: ''\n", manifestFile: manager}, "absent",
		},
		"a flag's value is no program": {container("command: [proxy, --backend, kube-controller-manager, --cloud-provider=a]"), "absent"},
		"nor does it hide the flags before it": {
			container("{name: kube-controller-manager, args: [--cloud-provider=a, --cert-dir, /run/controller-manager]}"), "a",
		},
		"a wrapper's switch may precede the program": {
			container("{name: kube-controller-manager, command: [/go-runner, --also-stdout, /bin/kube-controller-manager], args: [--cloud-provider=a]}"), "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, got := Distribution{}.Read(newRoot(t, c.files).View(), release), "absent"
			if settings := config.Settings(catalog.ControllerManager); settings != nil {
				got = settings[catalog.CloudProvider].Value
			}
			if got != c.want || len(config.Findings) > 0 {
				t.Errorf("got %q, want %q; findings: %+v", got, c.want, config.Findings)
			}
		})
	}
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	deep := "/d" + strings.Repeat("/a", maxDropInDepth+1)
	config := func(text string) tree { return tree{configFile: configHeader + text} }
	container := func(text string) tree {
		return tree{manifestFile: podHeader + "  - name: kube-controller-manager\n    " + text}
	}
	for name, c := range map[string]struct {
		files    tree
		at, says string
		// stops is set if the fault is the file's, and not a limit of kubemoor.
		stops bool
	}{
		"quoted gate":          {config("featureGates:\n  DisableCloudProviders: \"false\"\n"), configFile + ":4", "not a boolean", true},
		"gates as a flag":      {config("featureGates: A=true\n"), configFile + ":3", "not a set", true},
		"number as the ID":     {config("providerID: 1234\n"), configFile + ":3", "not text", true},
		"link loop":            {tree{configFile: "-> config.yaml"}, configFile, "symbolic links", true},
		"folder as a manifest": {tree{manifestFile + "/a": ""}, manifestFile, "not a regular file", true},
		"number as a word":     {container("args: [--v, 2]\n"), manifestFile + ":6", "lists of text", true},
		"colon in a word":      {container("args:\n    - --cloud-provider: external\n"), manifestFile + ":7", "lists of text", true},
		"command as a line":    {container("command: kube-controller-manager --v=2\n"), manifestFile + ":6", "lists of text", true},
		"deep drop-in":         {tree{unitFile: runs("--config-dir=/d"), deep + "/a.conf": configHeader}, deep, "limit of 16", false},
		"deep config":          {config("a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)), configFile + ":3", "not checked", false},
		"alias within itself":  {container("a: &a [*a]\n"), manifestFile + ":6", "not checked", false},
	} {
		t.Run(name, func(t *testing.T) {
			found := Distribution{}.Read(newRoot(t, c.files).View(), release).Findings
			if len(found) != 1 || found[0].Source.String() != c.at || !strings.Contains(found[0].Message, c.says) || found[0].Fatal != c.stops {
				t.Errorf("got %+v", found)
			}
		})
	}
}

func TestNoBreakSpaceIsNamed(t *testing.T) {
	found := Distribution{}.Read(newRoot(t, tree{unitFile: runs("--v=2\u00a0--cloud-provider=external")}).View(), release).Findings
	if len(found) != 1 || found[0].Source.Line != 2 || !strings.Contains(found[0].Message, "no-break space") {
		t.Errorf("got %+v", found)
	}
}

func TestUnlistedManifestsAreNoted(t *testing.T) {
	config := Distribution{}.Read(newRoot(t, tree{"/etc/kubernetes/manifests": "-> manifests"}).View(), release)
	if !strings.Contains(fmt.Sprint(config.Notes), "No static pod was checked") {
		t.Errorf("notes: %q", config.Notes)
	}
}
