//go:build e2e

package releases

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"kubemoor/internal/model/catalog"
)

func checkProviders(t *testing.T, b binary) {
	if _, removed := catalog.FlagRemovedIn(b.component, catalog.CloudProvider, b.version); removed {
		return // checkFlags has seen the binary refuse the flag itself
	}
	// This file is what stops an in-tree provider before it dials its metadata
	// address, so the binary says whether it takes one, and not the catalog.
	const config = "--" + catalog.CloudConfig + "=" + unparsable
	ask := func(args ...string) answer { return b.ask(t, append(args, config)...) }
	if b.component == catalog.Kubelet && ask().outcome == unknownFlag {
		ask = kubeletInNode(t, b.version)
	}
	for _, gates := range gateChoices(b.version) {
		var settings []string
		for name, on := range gates {
			settings = append(settings, fmt.Sprintf("%s=%t", name, on))
		}
		for _, value := range providerValues() {
			ask("--"+catalog.CloudProvider+"="+value, gatesArg(settings...)).expect(t, predict(b, value, gates))
		}
	}
}

func providerValues() []string {
	values := []string{"", catalog.External, "hcloud"}
	for _, provider := range catalog.Providers {
		if !slices.Contains(values, provider.InTree.Name) {
			values = append(values, provider.InTree.Name)
		}
	}
	return values
}

// gateChoices lists every way to turn the two gates from their default that a
// release allows, beginning with none.
func gateChoices(version catalog.Version) []map[string]bool {
	choices := []map[string]bool{{}}
	turned := !version.Reached(catalog.GatesOnIn)
	for _, name := range []string{catalog.ProvidersGate, catalog.CredentialsGate} {
		if gate, _ := catalog.GateNamed(name); gate.Rejects(strconv.FormatBool(turned), version) != "" {
			continue
		}
		for _, choice := range choices {
			choice = maps.Clone(choice)
			choice[name] = turned
			choices = append(choices, choice)
		}
	}
	return choices
}

// predict turns the catalog's verdict into what a probe can see.
func predict(b binary, value string, gates map[string]bool) outcome {
	_, inTree := catalog.InTreeNamed(value)
	switch verdict := catalog.JudgeProvider(b.component, value, b.version, gates); {
	case verdict == catalog.Accepted && inTree && b.component != catalog.APIServer:
		return loadsInTree
	case verdict == catalog.Accepted:
		return passes
	case verdict == catalog.GatedOff && b.component == catalog.Kubelet:
		// The kubelet starts the provider before it looks at the gate, and no probe may go that far.
		return loadsInTree
	}
	return refuses
}
