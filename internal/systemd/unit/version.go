package unit

import (
	"path"
	"strings"

	"kubemoor/internal/rootfs"
)

// defaultVersion is taken for a tree that holds no systemd.
const defaultVersion = 252

// detectVersion returns the major version of the node's systemd, read from the
// name of its private library.
func detectVersion(view *rootfs.View) int {
	const prefix = "libsystemd-shared-"
	for _, dir := range []string{
		"/usr/lib/systemd", "/usr/lib64/systemd", "/lib/systemd",
		"/usr/lib/x86_64-linux-gnu/systemd", "/usr/lib/aarch64-linux-gnu/systemd",
		// Last, since it makes every change in /usr/lib an input of the view.
		"/usr/lib/*-linux-*/systemd",
	} {
		newest := 0
		for _, library := range view.Glob(dir + "/" + prefix + "[0-9][0-9][0-9]*.so") {
			digits := strings.TrimPrefix(path.Base(library), prefix)
			newest = max(newest, int(digits[0]-'0')*100+int(digits[1]-'0')*10+int(digits[2]-'0'))
		}
		if newest > 0 {
			return newest
		}
	}
	return defaultVersion
}
