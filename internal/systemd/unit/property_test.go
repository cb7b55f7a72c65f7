package unit_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/unit"
	"kubemoor/internal/systemd/unit/unittest"
)

const generatedServices = 200

func TestEditsChangeExactlyWhatWasAsked(t *testing.T) {
	made, refused := 0, 0
	for seed := range uint64(generatedServices) {
		generator := unittest.New(seed)
		name, files := generator.Service("gen")
		view := roottest.New(t, unittest.Common, files).View()
		for range 6 {
			before, err := unit.Load(view, name)
			if err != nil || stopsUnit(before) {
				break
			}
			edit, edited := generator.Edit(before), view.Fork()
			fail := func(format string, args ...any) {
				t.Helper()
				t.Fatalf("seed %d: %s: %s\n%s", seed, edit.Description, fmt.Sprintf(format, args...), describe(view, edited, before))
			}
			if err := edit.Draft(edited); err != nil {
				if len(changedFiles(view, edited)) > 0 {
					fail("refused with %v, but drafted something", err)
				}
				if !mayRefuse(view, before, err) {
					fail("%v", err)
				}
				refused++
				continue
			}
			after, err := unit.Load(edited, name)
			if err != nil {
				fail("%v", err)
			}
			if !edit.Achieved(after) {
				fail("the arguments are %q", unittest.Texts(after.Args))
			}
			if damage := sideEffect(view, edited, before, after); damage != "" {
				fail("%s", damage)
			}
			view = edited
			made++
		}
	}
	t.Logf("%d edits made, %d refused", made, refused)
	if made < 10*refused || made < 3*generatedServices {
		t.Error("too few edits were made to prove anything")
	}
}

func stopsUnit(service *unit.Service) bool {
	return slices.ContainsFunc(service.Problems, func(p unit.Problem) bool { return p.StopsUnit })
}

// mayRefuse allows for a broken file, for a variable that gives two arguments,
// and for a line of an alias whose specifiers would change if it were restated.
func mayRefuse(view *rootfs.View, service *unit.Service, err error) bool {
	if errors.Is(err, unit.ErrUnparsable) || errors.Is(err, rootfs.ErrNotRegular) {
		return slices.ContainsFunc(service.Problems, func(p unit.Problem) bool { return p.Fatal })
	}
	if strings.Contains(service.Name, "alias") && errors.Is(err, unit.ErrNotExact) && strings.Contains(err.Error(), unit.OwnDropIn(service.Name)) {
		return true
	}
	for _, file := range append([]string{service.Path}, service.DropIns...) {
		data, _ := view.ReadFile(file)
		text := strings.ReplaceAll(string(data), "${", "$")
		if slices.ContainsFunc(service.Expanded, func(name string) bool { return strings.Count(text, "$"+name) > 1 }) {
			return errors.Is(err, unit.ErrNotExact)
		}
	}
	return false
}

func sideEffect(view, edited *rootfs.View, before, after *unit.Service) string {
	if stopsUnit(after) || after.Program != before.Program || after.WorkingDirectory != before.WorkingDirectory {
		return "the service differs in more than its arguments"
	}
	changed := slices.DeleteFunc(slices.Clone(unittest.Variables), func(name string) bool { return before.Env[name].Value == after.Env[name].Value })
	if len(changed) > 2 { // two removed arguments may lie in two variables
		return fmt.Sprintf("the variables %q changed", changed)
	}
	for _, name := range changedFiles(view, edited) {
		old, _ := view.ReadFile(name)
		now, _ := edited.ReadFile(name)
		ours := strings.HasPrefix(name, "/etc/") || strings.HasPrefix(name, "/srv/")
		if _, common := unittest.Common[name]; common || !ours {
			return name + " is not ours to edit"
		}
		if strings.HasSuffix(name, ".conf") && strings.Count(string(now), "comment") < strings.Count(string(old), "comment") {
			return name + " lost a comment"
		}
		if onlyCRLF(string(old)) && strings.Contains(string(now), "\n") && !onlyCRLF(string(now)) {
			return name + " lost its line ends"
		}
	}
	return ""
}

func onlyCRLF(text string) bool {
	return strings.Contains(text, "\n") && strings.Count(text, "\n") == strings.Count(text, "\r\n")
}

func changedFiles(view, edited *rootfs.View) []string {
	names := map[string]bool{}
	for _, change := range append(view.Changes(), edited.Changes()...) {
		old, _ := view.Content(change.Path)
		now, _ := edited.Content(change.Path)
		if !old.Equal(now) {
			names[change.Path] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func describe(view, edited *rootfs.View, service *unit.Service) string {
	var out strings.Builder
	for _, name := range slices.Concat([]string{service.Path}, service.DropIns, service.EnvironmentFiles) {
		data, _ := view.ReadFile(name)
		fmt.Fprintf(&out, "%s: %q\n", name, data)
	}
	for _, name := range changedFiles(view, edited) {
		data, _ := edited.ReadFile(name)
		fmt.Fprintf(&out, "now %s: %q\n", name, data)
	}
	return out.String()
}
