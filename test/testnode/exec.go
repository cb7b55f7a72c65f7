//go:build linux

package testnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const (
	searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// commandTimeout leaves room for a kubeadm upgrade on a busy machine.
	commandTimeout = 8 * time.Minute
)

// Result is what a command in the node did.
type Result struct {
	Command  []string
	Stdout   string
	Stderr   string
	ExitCode int // -1 if a signal ended it
}

// String describes the command and all its output, for a failure message.
func (r Result) String() string {
	return strings.TrimSpace(fmt.Sprintf("%q: exit status %d\n%s%s", r.Command, r.ExitCode, r.Stdout, r.Stderr))
}

// Err is nil if the command succeeded.
func (r Result) Err() error {
	if r.ExitCode != 0 {
		return errors.New(r.String())
	}
	return nil
}

// Run runs a command that must succeed, as root in the node, and returns its
// standard output without the space around it.
func (n *Node) Run(command ...string) string {
	n.t.Helper()
	return strings.TrimSpace(n.pipe(nil, command...))
}

// Shell is Run for a shell script, which stops at the first command that fails.
func (n *Node) Shell(script string) string {
	n.t.Helper()
	return n.Run("sh", "-euc", script)
}

// Try runs a command that may fail.
func (n *Node) Try(command ...string) Result {
	n.t.Helper()
	return n.execute(nil, command)
}

// Kubemoor is Try for the kubemoor binary, which must have been built.
func (n *Node) Kubemoor(args ...string) Result {
	n.t.Helper()
	if !n.Exists(kubemoorPath) {
		n.t.Fatalf("the node has no %s: run make build first", kubemoorPath)
	}
	return n.Try(append([]string{kubemoorPath}, args...)...)
}

// pipe runs a command that must succeed, and returns its exact output.
func (n *Node) pipe(stdin io.Reader, command ...string) string {
	n.t.Helper()
	result := n.execute(stdin, command)
	n.must(result.Err())
	return result.Stdout
}

func (n *Node) execute(stdin io.Reader, command []string) Result {
	n.t.Helper()
	n.mustBeAlive()
	// Not the test's context: that has ended by the time cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()

	enter := []string{
		"--target", n.initPID, "--all", "--root", "--wd", "--",
		// Entering keeps the host's capabilities; drop those that the node lacks.
		"setpriv", "--bounding-set=-sys_module,-sys_time,-sys_rawio", "--",
	}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, command...)...)
	cmd.Env = []string{searchPath, "HOME=/root", "LANG=C.UTF-8"}
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	// A process left in the background must not hold up the test.
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()

	result := Result{Command: command, Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
	if ctx.Err() != nil {
		n.t.Fatalf("no end after %v: %s", commandTimeout, result)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		n.t.Fatalf("%v: %s", err, result)
	}
	return result
}
