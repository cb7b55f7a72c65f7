package rancher

import (
	"path"
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
)

type testNode struct {
	Distribution
	view    *rootfs.View
	release node.Release
}

// newNode drafts a node in memory. files are named "main", "env" or as drop-ins.
func newNode(t *testing.T, empty *rootfs.View, product, role, version string, files roottest.Files) testNode {
	t.Helper()
	parsed, err := catalog.ParseVersion(version)
	if err != nil {
		t.Fatal(err)
	}
	n := testNode{Distribution{Product: product, Unit: product + ".service"}, empty.Fork(), node.Release{Version: parsed, Given: true}}
	write := func(name, text string) {
		if err := n.view.Write(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("/etc/systemd/system/"+n.Unit, "[Service]\nEnvironmentFile=-/etc/env\nExecStart=/bin/"+product+" "+role+"\n")
	main := "/etc/rancher/" + product + "/config.yaml"
	for name, text := range files {
		switch name {
		case "main":
			write(main, text)
		case "env":
			write("/etc/env", text)
		default:
			write(path.Join(main+".d", name), text)
		}
	}
	return n
}

func (n testNode) config() *node.Config { return n.Read(n.view, n.release) }

func isEmbedded(config *node.Config) bool { return config.Embedded != nil && *config.Embedded }

func providerOf(config *node.Config, component catalog.Component) string {
	return config.Settings(component)[catalog.CloudProvider].Value
}

func stops(config *node.Config) bool {
	for _, found := range config.Findings {
		if found.Fatal {
			return true
		}
	}
	return false
}
