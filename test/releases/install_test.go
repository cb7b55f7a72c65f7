//go:build e2e

package releases

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"kubemoor/internal/model/catalog"
)

// unparsable is a file in the scratch root that no parser accepts.
const unparsable = "/unparsable"

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// install returns a scratch root with the programs of a version at its top.
func install(t *testing.T, version catalog.Version) string {
	root := t.TempDir()
	must(t, os.Chmod(root, 0o755))
	if out, err := exec.Command("sh", "../testnode/scripts/binaries.sh", root, version.String()).CombinedOutput(); err != nil {
		t.Fatalf("install Kubernetes %s: %v\n%s", version, err, out)
	}
	place := func(name string, content []byte) {
		must(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), content, 0o755))
	}
	place(unparsable, []byte("[[[ {\n"))
	// The kubelet asks what kind of filesystem this is.
	must(t, os.MkdirAll(filepath.Join(root, "sys/fs/cgroup"), 0o755))

	for _, component := range catalog.Components {
		// ldd fails on a static program, which needs nothing.
		listing, _ := exec.Command("ldd", filepath.Join(root, string(component))).Output()
		for _, match := range libraryPath.FindAllStringSubmatch(string(listing), -1) {
			library, err := os.ReadFile(match[1])
			must(t, err)
			place(match[1], library)
		}
	}
	return root
}
