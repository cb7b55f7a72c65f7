//go:build linux

package testnode

import (
	"os"
	"path"
	"strings"
)

// Files are reached through commands in the node, so that an absolute symlink
// can never lead to the host.

// WriteFile writes a file in place, and creates its directory if needed.
func (n *Node) WriteFile(name, content string) {
	n.t.Helper()
	n.pipe(strings.NewReader(content), "sh", "-c", `mkdir -p "$1" && cat >"$2"`, "write", path.Dir(name), name)
}

// ReadFile returns the exact content of a file.
func (n *Node) ReadFile(name string) string {
	n.t.Helper()
	return n.pipe(nil, "cat", name)
}

// Exists reports whether there is a file or directory of that name.
func (n *Node) Exists(name string) bool {
	n.t.Helper()
	return n.Try("test", "-e", name).ExitCode == 0
}

// Install copies a program from the host into the node. Like a package manager
// it renames the copy into place, so it can replace a program that is running.
func (n *Node) Install(hostPath, name string) {
	n.t.Helper()
	program, err := os.Open(hostPath)
	n.must(err)
	defer program.Close()
	n.pipe(program, "sh", "-c", `mkdir -p "$1" && cat >"$2.new" && chmod 755 "$2.new" && mv "$2.new" "$2"`,
		"install", path.Dir(name), name)
}

// FillDisk moves a directory, with its content, to a filesystem of its own that
// has no space left. The returned function makes room again.
func (n *Node) FillDisk(dir string) (makeRoom func()) {
	n.t.Helper()
	// The filler is outside dir, so that it is not one of the files under test.
	const script = `
disk=$(mktemp -d /run/full.XXXXXX)
mkdir -p "$1"
mount -t tmpfs -o "size=$(($(du -sk --apparent-size "$1" | cut -f1) + 16384))k" tmpfs "$disk"
cp -a "$1/." "$disk/content"
mount --bind "$disk/content" "$1"
fallocate -l "$(df -B1 --output=avail "$disk" | tail -n 1 | tr -d ' ')" "$disk/filler"
echo "$disk"`
	disk := n.Run("sh", "-euc", script, "fill", dir)
	return func() {
		n.t.Helper()
		n.Run("rm", path.Join(disk, "filler"))
	}
}

// MakeReadOnly makes every write below a directory fail as on a read-only
// filesystem, until the returned function is called.
func (n *Node) MakeReadOnly(dir string) (makeWritable func()) {
	n.t.Helper()
	n.Run("mount", "--bind", "-o", "ro", dir, dir)
	return func() {
		n.t.Helper()
		n.Run("mount", "-o", "remount,bind,rw", dir)
	}
}
