package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubemoor/internal/format/redact"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
)

// overriddenSettings finds a value that arrives, and loses to a later one.
func overriddenSettings(s subject) finding.List {
	var found finding.List
	for _, name := range s.Config.Order() {
		settings := s.Config.Settings(name)
		for _, key := range settings.Names() {
			winner := settings[key]
			if !s.Config.IsCloud(name, key) {
				continue
			}
			// An option that is a list holds its losers one by one.
			kept := map[string]bool{winner.Value: true}
			for part := range strings.SplitSeq(winner.Value, ",") {
				kept[part] = kept[part] || !slices.Contains(catalog.Components, name)
			}
			for _, loser := range winner.Overrides {
				// Readers report lost lines, and overriding is what kubemoor's drop-ins are for.
				if loser.Lost || kept[loser.Value] || node.IsOwnFile(winner.Source.Path) ||
					loser.DerivedFrom != "" && (loser.Value == "" || loser.Source.Path == "" || node.IsOwnFile(loser.Source.Path)) {
					continue
				}
				found = append(found, finding.Warn(finding.SettingShadowed, loser.Source,
					fmt.Sprintf("%s %s is %q at %s, but %q from %s wins", name, key, redact.Line(loser.Value), loser.Source,
						redact.Line(winner.Value), cmp.Or(winner.Source.String(), winner.DerivedFrom)),
					"Remove the value that you do not want.").About(name))
			}
		}
	}
	return found
}
