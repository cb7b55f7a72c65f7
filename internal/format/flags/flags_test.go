package flags

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
)

var lines = []string{
	"--cloud-provider=a", "--cloud-provider a --cloud-provider=b", "--cloud_provider a", "--cloud-provider=", "--cloud-provider=a=b",
	"--cloud-provider --max-pods=1", "--max-pods 1 --cloud-provider a", "--fail-swap-on --cloud-provider=a", "--fail-swap-on false",
	"-v 2 --cloud-provider=a", "-v2 --cloud-provider=a", "--cloud-provider=a # note", "--cloud-provider=a -- --cloud-provider=b",
	"--cloud-provider", "-cloud-provider=a", "--oom-score-adj -999 --cloud-provider=a", "--fail-swap-on -1", "---cloud-provider=a", "-v",
	"--feature-gates A=true,B=false --node-ip=::1 --feature-gates=B=true",
}

// asPflagReads parses as a kubelet with a few flags does. It reports false if that kubelet exits.
func asPflagReads(args []string) (values map[string]string, starts bool) {
	set := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	set.Usage = func() {}
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	set.String("cloud-provider", "", "")
	set.String("node-ip", "", "")
	set.String("feature-gates", "", "")
	set.Int("max-pods", 0, "")
	set.Int("oom-score-adj", 0, "")
	set.IntP("v", "v", 0, "")
	set.Bool("fail-swap-on", true, "")
	values = map[string]string{}
	err := set.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if earlier, twice := values[flag.Name]; twice && flag.Name == "feature-gates" {
			value = earlier + "," + value
		}
		values[flag.Name] = value
		return flag.Value.Set(value)
	})
	return values, err == nil && set.NArg() == 0
}

func isMalformed(line Line) bool { return len(line.Stray) > 0 || line.Dangling != nil }

func TestSeesWhatMakesPflagExit(t *testing.T) {
	for _, text := range lines {
		args := strings.Fields(text)
		if _, starts := asPflagReads(args); starts == isMalformed(Parse(Words(args), 0)) {
			t.Errorf("%s: pflag starts: %v", text, starts)
		}
	}
}

// commandLine is the simplest Editor.
type commandLine []string

func (c *commandLine) Replace(index int, text string) error { (*c)[index] = text; return nil }
func (c *commandLine) Append(text string) error             { *c = append(*c, text); return nil }
func (c *commandLine) Remove(index, count int) error {
	*c = slices.Delete(*c, index, index+count)
	return nil
}

// A line that pflag accepts reads the same here, and edits change one flag of it.
func FuzzParseAndEdit(f *testing.F) {
	for _, text := range lines {
		f.Add(text, "external")
		f.Add(text, "")
	}
	f.Fuzz(func(t *testing.T, text, provider string) {
		args := commandLine(strings.Split(text, " "))
		want, starts := asPflagReads(args)
		// pflag passes over -test.*, for the sake of go test.
		if !starts || strings.Contains(text, "test.") {
			return
		}
		for name, value := range want {
			if got := Settings(args)[name].Value; got != value || isMalformed(Parse(Words(args), 0)) {
				t.Fatalf("%s is %q, want %q, in %+v", name, got, value, Parse(Words(args), 0))
			}
		}
		if slices.Contains(args, "--") {
			return // no flag can follow, so the plan's proof refuses the edit
		}
		for range len(args) + 1 {
			if edit, found := Next(Parse(Words(args), 0).Flags, node.Want{Name: catalog.CloudProvider, Value: provider}); found {
				_ = edit.Make(&args)
			}
		}
		if want[catalog.CloudProvider] = provider; provider == "" {
			delete(want, catalog.CloudProvider)
		}
		if got, starts := asPflagReads(args); !starts || !maps.Equal(got, want) {
			t.Fatalf("%q reads as %q, want %q", args, got, want)
		}
	})
}

func TestEditsOfGatesKeepTheOthers(t *testing.T) {
	for _, test := range []struct{ line, value, want string }{
		{"--v=2", "true", "--v=2 --feature-gates=A=true"},
		{"--feature-gates B=true", "true", "--feature-gates B=true,A=true"},
		{"--feature-gates=A=false,B=true --feature-gates=C=true", "true", "--feature-gates=B=true,A=true --feature-gates=C=true"},
		{"--feature-gates=${more},A=true", "", "--feature-gates=${more}"},
		{"--feature-gates A=true --v=2", "", "--v=2"},
	} {
		args := commandLine(strings.Fields(test.line))
		edit, found := Next(Parse(Words(args), 0).Flags, node.Want{Name: node.GateKey("A"), Value: test.value})
		if _ = edit.Make(&args); !found || strings.Join(args, " ") != test.want {
			t.Errorf("%+v: got %q", test, args)
		}
	}
}

func TestGatesAddUp(t *testing.T) {
	gates := Settings([]string{"--feature-gates=A=true, B = False", "--feature-gates", "A=false"}).Gates()
	if got := fmt.Sprint(gates); got != "map[A:false B:false]" {
		t.Error(got)
	}
}

func TestMisspelt(t *testing.T) {
	for name, want := range map[string]string{
		"cloud-providers": "cloud-provider", "CloudProvider": "cloud-provider", "providerID": "provider-id", "nodeip": "node-ip",
		"cloud-provider": "", "node-id": "", "kubeconfig": "", "cloud-provider-gce-lb-src-cidrs": "",
	} {
		if got, _ := Misspelt(name, catalog.CloudProvider, catalog.CloudConfig, catalog.ProviderID, catalog.NodeIP); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
