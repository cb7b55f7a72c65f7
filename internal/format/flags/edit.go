package flags

import (
	"slices"
	"strings"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
)

// Editor changes a command line wherever it is stored.
type Editor interface {
	Replace(index int, text string) error
	Remove(index, count int) error
	Append(text string) error
}

// Edit is the next change that a want asks of a list of flags.
type Edit struct {
	// Old is the flag to change; nil means that one is added.
	Old         *Flag
	Name, Value string
	Remove      bool
}

// Next returns the edit that brings flags one step closer to want. It reports
// false if they hold nothing to remove, so the setting comes from elsewhere.
func Next(flags []Flag, want node.Want) (Edit, bool) {
	if gate, isGate := node.GateOf(want.Name); isGate {
		return nextForGate(flags, gate, want.Value)
	}
	old := last(flags, func(f Flag) bool { return f.Name == want.Name })
	return Edit{Old: old, Name: want.Name, Value: want.Value, Remove: want.Value == ""}, old != nil || want.Value != ""
}

func nextForGate(flags []Flag, name, value string) (Edit, bool) {
	isIt := func(g gate) bool { return g.name == name }
	old := last(flags, func(f Flag) bool { return slices.ContainsFunc(f.gates(), isIt) })
	if old == nil && value == "" {
		return Edit{}, false
	}
	if old == nil {
		old = last(flags, func(f Flag) bool { return f.Name == catalog.FeatureGates })
	}
	var kept []string
	if old != nil {
		// Whatever else the list holds stays, such as an installer's placeholder.
		kept = slices.DeleteFunc(strings.Split(old.Value, ","), func(part string) bool {
			other, _, _ := strings.Cut(part, "=")
			return part == "" || strings.TrimSpace(other) == name
		})
	}
	if value != "" {
		kept = append(kept, name+"="+value)
	}
	return Edit{Old: old, Name: catalog.FeatureGates, Value: strings.Join(kept, ","), Remove: len(kept) == 0}, true
}

func last(flags []Flag, match func(Flag) bool) *Flag {
	for i := len(flags) - 1; i >= 0; i-- {
		if match(flags[i]) {
			return &flags[i]
		}
	}
	return nil
}

// Make carries the edit out.
func (e Edit) Make(editor Editor) error {
	switch {
	case e.Old == nil:
		return editor.Append("--" + e.Name + "=" + e.Value)
	case e.Remove:
		return editor.Remove(e.Old.Index, e.Old.Count)
	case e.Old.Count == 2:
		return editor.Replace(e.Old.Index+1, e.Value)
	}
	return editor.Replace(e.Old.Index, "--"+e.Name+"="+e.Value)
}
