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
	var listener net.Listener
	opened := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends here along with its namespace.
		runtime.LockOSThread()
		namespace, err := os.Open("/proc/" + n.initPID + "/ns/net")
		if err == nil {
			defer namespace.Close()
			err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		}
		if err == nil {
			listener, err = net.Listen("tcp", address)
		}
		opened <- err
	}()
	n.must(<-opened)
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
