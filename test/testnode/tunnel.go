//go:build linux

package testnode

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Tunnel makes a server that the test runs on this machine's loopback reachable
// at the same address inside the node, and nothing else.
func (n *Node) Tunnel(address string) {
	n.t.Helper()
	n.mustBeAlive()
	if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
		n.must(errors.New("a tunnel leads only to a loopback address, not to " + address))
	}
	listener, err := n.listenInside(address)
	n.must(err)
	n.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(inside, address)
		}
	}()
}

// listenInside borrows a thread and hands it back. Ending it instead would kill
// whichever server process had been started from it.
func (n *Node) listenInside(address string) (net.Listener, error) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer home.Close()
	inside, err := os.Open("/proc/" + n.initPID + "/ns/net")
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	listener, listenErr := net.Listen("tcp", address)
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	runtime.UnlockOSThread()
	return listener, listenErr
}

func relay(inside net.Conn, address string) {
	defer inside.Close()
	outside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer outside.Close()
		_, _ = io.Copy(outside, inside)
	}()
	_, _ = io.Copy(inside, outside)
}
