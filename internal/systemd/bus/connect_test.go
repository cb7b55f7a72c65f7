package bus_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/bus"
)

// listen serves a socket of any depth in a scratch folder.
func listen(t *testing.T, socket string, serve func(net.Conn)) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(socket), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(socket))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Base(socket)})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			_ = conn.Close()
		}
	}()
}

func TestConnectStaysInsideTheRoot(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "bus")
	listen(t, outside, func(net.Conn) { t.Error("a socket outside the root was dialled") })
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path="+outside)
	root := roottest.New(t, roottest.Files{"/run/dbus/system_bus_socket": "-> " + outside, "/run/systemd/private": "a copy"})
	if _, err := bus.Connect(t.Context(), root); !errors.Is(err, bus.ErrNoSocket) {
		t.Errorf("got %v", err)
	}
}

func TestConnectTriesBothSocketsAndEndsWithItsContext(t *testing.T) {
	// Only Linux can name a socket whose path is too long for an address.
	depth := 0
	if runtime.GOOS == "linux" {
		depth = 120
	}
	scratch, err := os.MkdirTemp("", "bus")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	dir := filepath.Join(scratch, strings.Repeat("d", depth))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	listen(t, dir+"/run/dbus/system_bus_socket", func(net.Conn) {})
	listen(t, dir+"/run/systemd/private", func(silent net.Conn) {
		_, _ = silent.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, silent)
	})
	root, err := rootfs.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	_, err = bus.Connect(ctx, root)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "system_bus_socket") {
		t.Errorf("got %v", err)
	}
}
