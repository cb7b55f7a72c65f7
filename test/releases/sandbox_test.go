//go:build e2e

package releases

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	nobody = 65534
	// probeTimeout is far more than the fraction of a second that a probe takes.
	probeTimeout = time.Minute
)

// runSandboxed runs a program of the scratch root until it exits or prints
// stopAt, and returns its output. It can write no file, sees no /proc and no
// cgroups, and its network is a loopback of its own with only the mock API on it.
func runSandboxed(root, stopAt string, command []string) (output string, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked, so the thread and its namespace end with this goroutine.
		runtime.LockOSThread()
		if err = enterEmptyNetwork(); err != nil {
			return
		}
		var stop func()
		if stop, err = serveMockAPI(); err != nil {
			return
		}
		defer stop()
		output, err = runConfined(root, stopAt, command)
	}()
	<-done
	return output, err
}

// enterEmptyNetwork moves this thread, and so its children, to a new namespace.
func enterEmptyNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("make a network namespace: %w", err)
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("bring the loopback up: %w: %s", err, out)
	}
	links, err := net.Interfaces()
	for _, link := range links {
		// Some kernels put idle tunnel devices in every namespace.
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the new network namespace has the interface %s", link.Name)
		}
	}
	return err
}

func runConfined(root, stopAt string, command []string) (string, error) {
	ctx, kill := context.WithTimeout(context.Background(), probeTimeout)
	defer kill()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		Chroot:     root,
		Credential: &syscall.Credential{Uid: nobody, Gid: nobody},
		Pdeathsig:  syscall.SIGKILL,
	}
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return "", err
	}
	var output strings.Builder
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		fmt.Fprintln(&output, lines.Text())
		if stopAt != "" && strings.Contains(lines.Text(), stopAt) {
			kill()
		}
	}
	_ = cmd.Wait() // every probe fails or is killed; its output tells how far it got
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", fmt.Errorf("%q did not end in %v:\n%s", command, probeTimeout, &output)
	}
	return output.String(), nil
}
