//go:build e2e

package bench

import (
	"errors"
	"strconv"
	"strings"
	"testing"
)

func TestSoakDaemon(t *testing.T) {
	t.Parallel()
	const warmUp = 2
	rounds, events := size(10, warmUp+1), size(10_000, 500)
	api := newCluster(t)
	w := newWorker(t, api, 0, buildProgram(t, "./probe"))
	freshGoroutines := w.dumpGoroutines(t)
	w.Run("systemctl", "restart", "kubemoor")
	w.awaitHealthy()
	sameDaemon, sameKubelet := w.NotRestarted("kubemoor"), w.NotRestarted("kubelet")

	var warm, last usage
	for round := 1; round <= rounds; round++ {
		w.Run(nodeProbe, "storm", strconv.Itoa(events), envFile, cloudConfig)
		w.awaitRepaired()
		w.loseAPIServer(api)
		w.loseBus()
		w.Run("rm", guardDropIn)
		w.Eventually("the guard is back", w.FileHas(guardDropIn, "ExecStartPre"))
		w.Eventually("the daemon reaches systemd again", w.isReloaded)
		w.awaitHealthy()
		last = w.usage(t, "kubemoor")
		t.Logf("round %d: %+v", round, last)
		if round == warmUp {
			warm = last
		}
	}
	w.loseBus()
	w.Eventually("a reload that the outage prevented is made up for", w.isReloaded)
	w.Require("the daemon was never restarted", sameDaemon)
	w.Require("nor was the kubelet", sameKubelet)

	// The margins for descriptors and goroutines are below a leak of one a round.
	for _, held := range []struct {
		what                  string
		before, after, margin float64
	}{
		{"resident MiB", warm.ResidentMiB, last.ResidentMiB, 4},
		{"threads", warm.Threads, last.Threads, 4},
		{"descriptors", warm.Descriptors, last.Descriptors, 3},
		{"goroutines", freshGoroutines, w.dumpGoroutines(t), 5},
	} {
		if t.Logf("%s: %s, then %s", held.what, number(held.before), number(held.after)); held.after > held.before+held.margin {
			t.Errorf("%s grew by more than %v", held.what, held.margin)
		}
	}
}

func (w *worker) awaitRepaired() {
	w.Eventually("the flag is back", w.FileHas(envFile, "--cloud-provider=external"))
	w.Eventually("the cloud config is back", w.FileHas(cloudConfig, "auth-url"))
}

func (w *worker) loseAPIServer(api *apiCluster) {
	api.Stop()
	w.Eventually("the daemon has lost the API server", w.metricIs("node_known", 0))
	w.SetKubeletArgs("--max-pods=50")
	w.awaitRepaired()
	api.Start()
	w.Eventually("the daemon is connected again", w.metricIs("node_known", 1))
}

// loseBus takes away both ways to systemd, while a repair needs it to reload.
func (w *worker) loseBus() {
	lines := func() int { return strings.Count(w.Journal("kubemoor"), "connect to systemd") }
	before := lines()
	w.Shell("systemctl stop dbus.socket dbus.service; mv /run/systemd/private /run/systemd/private.away; rm " + guardDropIn)
	w.Eventually("the daemon has missed systemd", func() error {
		if lines() == before {
			return errors.New("its log has no new failure to connect")
		}
		return nil
	})
	w.Shell("mv /run/systemd/private.away /run/systemd/private; systemctl start dbus.socket dbus.service")
	w.Eventually("the guard is back", w.FileHas(guardDropIn, "ExecStartPre"))
}

func (w *worker) isReloaded() error {
	return w.Try("sh", "-c", "systemctl show --property=NeedDaemonReload kubelet | grep =no").Err()
}

// dumpGoroutines ends the daemon, which exports no such metric, and counts those that the runtime did not start.
func (w *worker) dumpGoroutines(t *testing.T) float64 {
	count := func() int {
		log := w.Journal("kubemoor")
		return strings.Count(log, "\ncreated by ") - strings.Count(log, "\ncreated by runtime.")
	}
	before := count()
	w.Run("systemctl", "kill", "--signal=QUIT", "kubemoor")
	await(t, "the daemon has dumped its goroutines", func() bool { return w.Unit("kubemoor").MainPID == 0 && count() > before })
	return float64(count() - before)
}
