//go:build e2e

package releases

import (
	"strings"
	"testing"

	"kubemoor/internal/model/catalog"
)

// checkGates tries each rejected gate alone, and the accepted ones together.
func checkGates(t *testing.T, b binary) {
	var on, off []string
	for _, gate := range catalog.Gates {
		switch {
		case goesUnreported(b, gate):
			b.ask(t, gatesArg(gate.Name+"=true")).expect(t, unknownGate)
		case gate.Rejects("true", b.version) != "":
			b.ask(t, gatesArg(gate.Name+"=true")).expect(t, unknownGate)
		case gate.Rejects("false", b.version) != "":
			b.ask(t, gatesArg(gate.Name+"=false")).expect(t, lockedGate)
			on = append(on, gate.Name+"=true")
		default:
			on, off = append(on, gate.Name+"=true"), append(off, gate.Name+"=false")
		}
	}
	b.ask(t, gatesArg(on...)).expect(t, passes)
	b.ask(t, gatesArg(off...)).expect(t, passes)
}

// goesUnreported is the one refusal that a gate's row, being the same for all
// components, cannot hold.
func goesUnreported(b binary, gate catalog.Gate) bool {
	return gate.Name == "ControllerManagerLeaderMigration" && b.version.Minor == 21 && b.component != catalog.ControllerManager
}

func gatesArg(settings ...string) string {
	return "--" + catalog.FeatureGates + "=" + strings.Join(settings, ",")
}
