//go:build e2e

package releases

import (
	"slices"
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
)

// lastingFlags have no row in the catalog, which so claims that they never go.
var lastingFlags = map[catalog.Component][]string{
	catalog.Kubelet: {catalog.CloudProvider, catalog.ProviderID, catalog.NodeIP},
	catalog.ControllerManager: {
		catalog.CloudProvider, catalog.CloudConfig, node.VolumePlugin,
		"allow-untagged-cloud", "configure-cloud-routes", "route-reconciliation-period",
	},
}

// flagValues are for the flags that cannot be empty.
var flagValues = map[string]string{
	"allow-untagged-cloud":              "true",
	"configure-cloud-routes":            "false",
	"route-reconciliation-period":       "10s",
	"cloud-provider-gce-lb-src-cidrs":   "192.0.2.0/24",
	"cloud-provider-gce-l7lb-src-cidrs": "192.0.2.0/24",
}

func checkFlags(t *testing.T, b binary) {
	names := slices.Clone(lastingFlags[b.component])
	for _, flag := range catalog.RemovedFlags {
		if flag.Component == b.component {
			names = append(names, flag.Name)
		}
	}
	var accepted []string
	for _, name := range names {
		arg := "--" + name + "=" + flagValues[name]
		if _, removed := catalog.FlagRemovedIn(b.component, name, b.version); removed {
			b.ask(t, arg).expect(t, unknownFlag)
		} else {
			accepted = append(accepted, arg)
		}
	}
	b.ask(t, accepted...).expect(t, passes)
}
