//go:build e2e

package releases

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"kubemoor/internal/model/catalog"
)

// outcome is how far a component got.
type outcome string

const (
	passes       outcome = "gets past its cloud settings"
	unknownFlag  outcome = "does not know a flag"
	unknownGate  outcome = "does not know a gate"
	lockedGate   outcome = "refuses a locked gate"
	refuses      outcome = "refuses the provider"
	loadsInTree  outcome = "hands the cloud config to an in-tree provider"
	unrecognized outcome = "ends in a way that this test does not know"
)

// failures are tried in order, and before the sign of passing: the API server
// reports all that is wrong at once.
var failures = []struct {
	outcome outcome
	message *regexp.Regexp
}{
	{unknownFlag, regexp.MustCompile(`unknown flag: --`)},
	{unknownGate, regexp.MustCompile(`unrecognized feature gate`)},
	{lockedGate, regexp.MustCompile(`feature is locked to true`)},
	// Only a parse error will do: any other means that the provider got further.
	{loadsInTree, regexp.MustCompile(`could not init cloud provider.*(expected section name|error converting YAML)`)},
	{refuses, regexp.MustCompile(`unknown cloud provider|unknown --cloud-provider|built-in cloud providers are disabled|when using --cloud-provider set to`)},
}

// A recipe takes a component just past its cloud settings, where it prints passed.
type recipe struct {
	args   []string
	passed string
	// keepsRunning is set if it must then be killed.
	keepsRunning bool
}

// Naming a certificate saves the time of making one. It is read too late to matter.
var noCertificate = []string{"--tls-cert-file=" + unparsable, "--tls-private-key-file=" + unparsable}

var recipes = map[catalog.Component]recipe{
	catalog.Kubelet: {
		args:   append([]string{"--kubeconfig=/missing", "--container-runtime-endpoint=unix:///missing"}, noCertificate...),
		passed: "invalid kubeconfig",
	},
	catalog.ControllerManager: {
		args:   []string{"--master=http://" + mockAPIAddress, "--leader-elect=false", "--secure-port=0", "--controllers=ttl"},
		passed: "Starting TTL controller", keepsRunning: true,
	},
	catalog.APIServer: {
		args:   append([]string{"--advertise-address=192.0.2.10"}, noCertificate...),
		passed: "--etcd-servers must be specified",
	},
}

// answer is an outcome and the output that shows it.
type answer struct {
	outcome outcome
	args    []string
	output  string
}

func (r recipe) read(args []string, output string) answer {
	for _, failure := range failures {
		if failure.message.MatchString(output) {
			return answer{failure.outcome, args, output}
		}
	}
	if strings.Contains(output, r.passed) {
		return answer{passes, args, output}
	}
	return answer{unrecognized, args, output}
}

func (a answer) expect(t *testing.T, want outcome) {
	t.Helper()
	if a.outcome != want {
		t.Errorf("with %q it %s, but by the catalog it %s:\n%.1500s", a.args, a.outcome, want, a.output)
	}
}

// binary is one component of one release, in its scratch root.
type binary struct {
	root      string
	component catalog.Component
	version   catalog.Version
}

func (b binary) ask(t *testing.T, args ...string) answer {
	t.Helper()
	recipe, stopAt := recipes[b.component], ""
	if recipe.keepsRunning {
		stopAt = recipe.passed
	}
	output, err := runSandboxed(b.root, stopAt, slices.Concat([]string{"/" + string(b.component)}, recipe.args, args))
	must(t, err)
	return recipe.read(args, output)
}
