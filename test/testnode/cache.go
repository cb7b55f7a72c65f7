//go:build linux

package testnode

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// cached returns the directory that build fills, and calls build only if no
// process has yet done so for this recipe. A build that is cut short leaves
// nothing that could be taken for a result.
func cached(name, recipe string, build func(dir string) error) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	base = filepath.Join(base, "kubemoor-testnode")
	// Private, because the root filesystem holds set-uid programs.
	if err := os.MkdirAll(base, 0o700); err != nil {
		return "", err
	}
	key := sha256.Sum256([]byte(recipe))
	dir := filepath.Join(base, fmt.Sprintf("%s-%x", name, key[:6]))

	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %q: %w", lock.Name(), err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}

	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "testnode: building %s\n", dir)
	if err := build(partial); err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	}
	return dir, os.Rename(partial, dir)
}

// runOnHost runs a provisioning command, and reports its output if it fails.
func runOnHost(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w\n%s", cmd.Args[0], err, lastLines(string(out), 30))
	}
	return nil
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
