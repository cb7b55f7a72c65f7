//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"kubemoor/internal/systemd/bus"
	"kubemoor/test/testnode"
)

func TestBusDrivesSystemd(t *testing.T) {
	t.Parallel()
	booted := testnode.Boot(t)
	installHelper(t, booted, "systemdprobe")
	// Each root shows one socket only, and the last is too deep for a socket address.
	for _, root := range []struct{ name, dir, socketDir string }{
		{"broker", "/mnt/broker", "/run/dbus"},
		{"private", "/mnt/private", "/run/systemd"},
		{"deep", "/mnt/" + strings.Repeat("deep", 30), "/run/dbus"},
	} {
		t.Run(root.name, func(t *testing.T) {
			probe := busProbe{t, booted.For(t), root.dir}
			probe.node.Run("mkdir", "-p", root.dir+root.socketDir)
			probe.node.Run("mount", "--bind", root.socketDir, root.dir+root.socketDir)
			probe.checkReloadAndRestart(root.name + "-nap.service")
			probe.checkRestartDoesNotWait(root.name + "-unready.service")
			probe.checkStartLimitIsReset(root.name + "-crash.service")
			if result := probe.node.Try(systemdProbe, root.dir, "restart", "absent.service"); !strings.Contains(result.Stderr, "not found") {
				t.Errorf("restarting a service that does not exist: %s", result)
			}
		})
	}
	booted.Run("mkdir", "/mnt/empty")
	if result := booted.Try(systemdProbe, "/mnt/empty", "reload"); !strings.Contains(result.Stderr, bus.ErrNoSocket.Error()) {
		t.Errorf("a root without sockets must not reach the systemd outside it: %s", result)
	}
}

// busProbe calls package bus inside a node, with root as the node's root.
type busProbe struct {
	t    *testing.T
	node *testnode.Node
	root string
}

func (p busProbe) run(args ...string) string {
	p.t.Helper()
	return p.node.Run(append([]string{systemdProbe, p.root}, args...)...)
}

func (p busProbe) await(name, description string, reached func(bus.Status) bool) (status bus.Status) {
	p.t.Helper()
	p.node.Eventually(name+" "+description, func() error {
		if err := json.Unmarshal([]byte(p.run("status", name)), &status); err != nil || reached(status) {
			return err
		}
		return fmt.Errorf("%+v", status)
	})
	return status
}

func isRunning(status bus.Status) bool {
	return status.ActiveState == "active" && status.SubState == "running" && !status.JobPending
}

func (p busProbe) checkReloadAndRestart(name string) {
	p.node.WriteFile("/etc/systemd/system/"+name, "[Service]\nType=exec\nExecStart=/bin/sleep 1h\n")
	p.run("restart", name)
	first := p.await(name, "runs", isRunning)
	p.node.WriteFile("/etc/systemd/system/"+name, "[Service]\nType=exec\nExecStart=/bin/sleep 2h\n")
	p.await(name, "needs a reload", func(status bus.Status) bool { return status.NeedsReload })
	p.run("reload")
	p.run("restart", name)
	second := p.await(name, "runs again", isRunning)
	if actual := p.node.Unit(name); second.NeedsReload || second.MainPID == first.MainPID ||
		second.MainPID != actual.MainPID || strings.Join(actual.Argv, " ") != "/bin/sleep 2h" {
		p.t.Errorf("the status went from %+v to %+v, and systemctl shows %+v", first, second, actual)
	}
}

func (p busProbe) checkRestartDoesNotWait(name string) {
	p.node.WriteFile("/etc/systemd/system/"+name, "[Service]\nType=notify\nTimeoutStartSec=infinity\nExecStart=/bin/sleep 1h\n")
	p.run("restart", name)
	p.await(name, "waits to be ready", func(status bus.Status) bool { return status.JobPending && status.ActiveState == "activating" })
}

func (p busProbe) checkStartLimitIsReset(name string) {
	p.node.WriteFile("/etc/systemd/system/"+name, "[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=3\n"+
		"[Service]\nRestart=always\nRestartSec=0\nExecStart=/bin/sh -c 'test -e /run/%n.mended && exec sleep 1h'\n")
	p.run("restart", name)
	p.await(name, "has hit its start limit", func(status bus.Status) bool { return status.ActiveState == "failed" && status.Restarts >= 2 })
	p.node.WriteFile("/run/"+name+".mended", "")
	p.run("restart", name)
	p.await(name, "runs with a fresh count", func(status bus.Status) bool { return isRunning(status) && status.Restarts == 0 })
}
