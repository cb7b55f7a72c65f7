package catalog

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const docPath = "../../../docs/releases.md"

func TestDocIsCurrent(t *testing.T) {
	content, err := os.ReadFile(docPath)
	if err != nil {
		t.Fatal(err)
	}
	doc := string(content)
	for name, text := range map[string]string{
		"checked": checkedList(), "providers": providerTable(), "flags": flagTable(),
		"gates": gateTable(), "addresses": addressTable(),
	} {
		start, end := "<!-- generated: "+name+" -->\n", "<!-- end -->"
		block := regexp.MustCompile("(?s)" + start + ".*?" + end)
		if !block.MatchString(doc) {
			t.Fatalf("%s has no block %q", docPath, name)
		}
		doc = block.ReplaceAllLiteralString(doc, start+text+end)
	}
	switch {
	case doc == string(content):
	case os.Getenv("UPDATE") != "1":
		t.Error("docs/releases.md is stale: run UPDATE=1 go test ./internal/agent/catalog")
	default:
		if err := os.WriteFile(docPath, []byte(doc), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// probed writes a boundary that test/releases probes. Only the minors right
// beside it count, as no other can show that it lies exactly there.
func probed(minor int) string {
	if minor == 0 {
		return ""
	}
	sides := 0
	for _, side := range []int{minor - 1, minor} {
		if slices.ContainsFunc(Checked, func(v Version) bool { return v.Minor == side }) {
			sides++
		}
	}
	return fmt.Sprintf("1.%d (%s)", minor, []string{"source", "one side", "both sides"}[sides])
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(titles ...string) string {
	return row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func checkedList() string {
	var names []string
	for _, version := range Checked {
		names = append(names, version.String())
	}
	return fmt.Sprintf("The tables cover 1.%d to 1.%d. The binaries checked are %s.\n", OldestMinor, NewestMinor, strings.Join(names, ", "))
}

func providerTable() string {
	table := header("cloud", "`--cloud-provider`", "gone from", "CSI driver (source)", "image credential provider (source)")
	for _, provider := range Providers {
		inTree := provider.InTree
		if inTree.Name == "" {
			continue
		}
		gone := probed(inTree.RemovedIn)
		// Binaries only show the boundary of the provider that owns the name.
		if owner, _ := InTreeNamed(inTree.Name); owner.Name != provider.Name {
			gone = fmt.Sprintf("1.%d (vendor's support)", inTree.RemovedIn)
		}
		var drivers []string
		for _, volume := range inTree.Volumes {
			drivers = append(drivers, fmt.Sprintf("`%s` from 1.%d", volume.CSIDriver, volume.CSIOnlyIn))
		}
		credentials := ""
		if inTree.CredentialProvider != "" {
			credentials = fmt.Sprintf("`%s` from 1.%d", inTree.CredentialProvider, inTree.CredentialsOffIn)
		}
		table += row(provider.Title, "`"+inTree.Name+"`", gone, strings.Join(drivers, ", "), credentials)
	}
	return table
}

func flagTable() string {
	table := header("component", "flag", "gone from")
	for _, flag := range RemovedFlags {
		table += row(string(flag.Component), "`--"+flag.Name+"`", probed(flag.RemovedIn))
	}
	return table
}

func gateTable() string {
	table := header("gate", "added in", "locked to true from", "gone from")
	for _, gate := range Gates {
		table += row("`"+gate.Name+"`", probed(gate.AddedIn), probed(gate.LockedIn), probed(gate.RemovedIn))
	}
	return table
}

func addressTable() string {
	from := func(minor int) string { return fmt.Sprintf("1.%d (source)", minor) }
	return header("from", "an external kubelet") +
		row(from(NoAddressIn), "publishes no IP address before its CCM does, unless `--node-ip` names one") +
		row(from(DualStackExternalIn), "takes an IPv4 and an IPv6 address in `--node-ip` by default") +
		row(from(UnspecifiedIPIn), "publishes the detected address if `--node-ip` is `0.0.0.0` or `::`")
}
