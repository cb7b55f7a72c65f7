package flags

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"kubemoor/internal/model/catalog"
)

func TestParsesAsPflagDoes(t *testing.T) {
	for _, text := range []string{
		"--cloud-provider=a", "--cloud-provider a --cloud-provider=b", "--cloud_provider a", "--cloud-provider=", "--cloud-provider=a=b",
		"--cloud-provider --max-pods=1", "--max-pods 1 --cloud-provider a", "--fail-swap-on --cloud-provider=a", "--fail-swap-on false",
		"-v 2 --cloud-provider=a", "-v2 --cloud-provider=a", "--cloud-provider=a # note", "--cloud-provider=a -- --cloud-provider=b",
		"--cloud-provider", "-cloud-provider=a",
	} {
		set := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
		set.Usage = func() {}
		set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
			return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
		})
		want := set.String("cloud-provider", "", "")
		set.Int("max-pods", 0, "")
		set.IntP("v", "v", 0, "")
		set.Bool("fail-swap-on", true, "")
		args := strings.Fields(text)
		exits := set.Parse(args) != nil || set.NArg() > 0

		line := Parse(Words(args), 0)
		if got := len(line.Stray) > 0 || line.Dangling != nil; got != exits {
			t.Errorf("%s: exits is %v", text, got)
		}
		if got := Settings(args)[catalog.CloudProvider].Value; !exits && got != *want {
			t.Errorf("%s: got %q, want %q", text, got, *want)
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
