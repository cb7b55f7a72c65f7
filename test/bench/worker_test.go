//go:build e2e

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"kubemoor/test/apiserver"
	"kubemoor/test/testnode"
)

const (
	nodeProbe    = "/usr/local/bin/probe"
	nodeKubemoor = "/usr/bin/kubemoor"
	guardDropIn  = dropIns + "/zz-kubemoor-guard.conf"
)

// worker is a test node with a real kubelet in the cluster, and the daemon under its shipped unit.
type worker struct {
	*testnode.Node
	name string
}

func newWorker(t *testing.T, api *apiCluster, index int, probe string) *worker {
	api.grow(t, index+1)
	w := &worker{testnode.Boot(t), nodeName(index)}
	w.Tunnel(strings.TrimPrefix(api.URL, "https://"))
	w.InstallKubernetes(apiserver.Version)
	w.Install(probe, nodeProbe)
	w.Run("mv", "/usr/local/bin/kubemoor", nodeKubemoor)
	files := workerFiles()
	files[flagsFile] = "KUBELET_KUBEADM_ARGS=\"--hostname-override=" + w.name + "\"\n"
	files[intentFile] += "guard: true\n"
	files["/etc/default/kubemoor"] = "KUBEMOOR_ARGS=--listen=127.0.0.1:19100\n"
	for name, text := range files {
		w.WriteFile(name, text)
	}
	// Before the node joins: with a kubelet's rights, apply could not see the CCM and would refuse.
	w.Run(nodeKubemoor, "apply", "--no-restart")
	w.Install(api.NodeKubeconfig(w.name), "/etc/kubernetes/kubelet.conf")
	w.Shell("systemctl daemon-reload; systemctl restart kubelet")
	w.Eventually("the kubelet runs", func() error {
		_, err := w.Get("http://127.0.0.1:10248/healthz")
		return err
	})
	w.StartService("kubemoor", output(t, "cat", "../../systemd/kubemoor.service"))
	w.awaitHealthy()
	return w
}

func (w *worker) in(t *testing.T) *worker { return &worker{w.For(t), w.name} }

func (w *worker) metricIs(series string, want float64) func() error {
	return w.MetricIs(testnode.MetricsURL, "kubemoor_"+series, want)
}

func (w *worker) awaitHealthy() {
	w.Eventually("the daemon sees an initialised Node", w.metricIs(`ccm_state{state="initialized"}`, 1))
	w.Eventually("it enforces", w.metricIs("enforcing", 1))
	w.Eventually("it finds no drift", w.metricIs("drifted_settings", 0))
}

func (w *worker) time(t *testing.T, runs int, command ...string) timings {
	t.Helper()
	return decode[timings](t, w.For(t).Run(append([]string{nodeProbe, "time", strconv.Itoa(runs)}, command...)...))
}

// usage is what the main process of a service holds, and the CPU that it has used.
type usage struct{ ResidentMiB, CPUSeconds, Threads, Descriptors float64 }

func (w *worker) usage(t *testing.T, service string) usage {
	t.Helper()
	// schedstat counts nanoseconds; the ticks of stat are too coarse for an idle process.
	return decode[usage](t, w.For(t).Shell(fmt.Sprintf(`cd /proc/%d
awk '/^VmRSS:/ { printf "{\"ResidentMiB\": %%f,", $2 / 1024 } /^Threads:/ { printf "\"Threads\": %%d,", $2 }' status
cat task/*/schedstat | awk '{ sum += $1 } END { printf "\"CPUSeconds\": %%f,", sum / 1e9 }'
echo "\"Descriptors\": $(ls fd | wc -l)}"`, w.For(t).Unit(service).MainPID)))
}
