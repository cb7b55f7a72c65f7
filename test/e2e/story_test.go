//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kubemoor/test/testnode"
)

const (
	kubeletEnvFile = "/etc/default/kubelet"
	externalFlag   = "--cloud-provider=external"
	shortCheck     = "restart: {healthyFor: 3s}"
)

func TestStory(t *testing.T) {
	t.Parallel()
	node := testnode.Boot(t)
	metric := func(series string, want float64) func() error {
		return node.MetricIs(testnode.MetricsURL, "kubemoor_"+series, want)
	}
	node.InstallKubernetes("1.34.3")
	node.SetKubeletArgs("--max-pods=50", "--cloud-provider=hcloud")
	node.PrepareInit(testnode.Cluster{})
	node.Eventually("the kubelet crash-loops", node.CrashLooping("kubelet"))
	// With the package's RestartSec, this wait is where a crash loop is mostly found.
	node.WriteFile("/etc/systemd/system/kubelet.service.d/wait.conf", "[Service]\nRestartSec=1h\n")
	node.Run("systemctl", "daemon-reload")
	node.Eventually("it waits for its next try", func() error {
		if unit := node.Unit("kubelet"); unit.SubState != "auto-restart" {
			return fmt.Errorf("%+v", unit)
		}
		return nil
	})
	report := node.Report("doctor")
	node.Expect("doctor finds the version and the wrong flag", report,
		report.ExitCode == 1 && report.Has("provider-unknown") && strings.Contains(report.KubernetesVersion, "1.34"))

	node.SetIntent("provider: other", shortCheck)
	report = node.Report("apply")
	node.Expect("apply mends the flag and restarts", report, report.Error == "" && report.Restarted)
	node.Require("the kubelet is external", node.RunsWith("kubelet", externalFlag))
	node.Require("its other flag is kept", node.RunsWith("kubelet", "--max-pods=50"))

	node.StartDaemon()
	daemonUndisturbed := node.NotRestarted("kubemoor")
	node.FinishInit()
	kubeletUndisturbed := node.NotRestarted("kubelet")
	node.Require("the node has registered tainted", node.Tainted)
	node.Eventually("the metrics say waiting", metric(`ccm_state{state="waiting"}`, 1))
	node.Require("they show the taint", metric("node_uninitialized", 1))
	node.Require("they show no provider ID", metric("node_provider_id_set", 0))
	node.LintMetrics(testnode.MetricsURL)

	node.StartCCM()
	node.Eventually("the CCM has cleared the taint", node.Untainted)
	if id := node.Object().Spec.ProviderID; id != testnode.ProviderID {
		t.Errorf("the provider ID is %q, want %q", id, testnode.ProviderID)
	}
	node.Eventually("the metrics say initialised", metric(`ccm_state{state="initialized"}`, 1))
	node.Require("they show the provider ID", metric("node_provider_id_set", 1))

	node.SetKubeletArgs("--max-pods=50")
	node.Eventually("a flag that was edited away is back", node.FileHas(kubeletEnvFile, externalFlag))
	node.Eventually("the repair is counted", metric("repairs_total", 1))
	node.Consistently(2*time.Second, "the kubelet was not restarted", kubeletUndisturbed)
	node.LintMetrics(testnode.MetricsURL)

	const listFiles = `find /etc/default /etc/systemd/system /etc/kubernetes /var/lib/kubemoor -printf '%p %i %C@\n'`
	files := node.Shell(listFiles)
	report = node.Report("apply")
	node.Expect("a second apply writes nothing", report,
		report.ExitCode == 0 && len(report.Written) == 0 && !report.Restarted && node.Shell(listFiles) == files)

	stopAPIServer(node)
	node.Eventually("with the API server down the metrics say unknown", metric(`ccm_state{state="unknown"}`, 1))
	node.Require("they do not say initialised", metric(`ccm_state{state="initialized"}`, 0))
	node.Run("rm", kubeletEnvFile)
	node.Eventually("a deleted file is still repaired", node.FileHas(kubeletEnvFile, externalFlag))
	node.Eventually("that repair is counted", metric("repairs_total", 2))

	node.Require("the daemon has kept its watchdog fed", daemonUndisturbed)
	node.Run("systemctl", "stop", "kubemoor")
	if result := node.Run("systemctl", "show", "--value", "--property=Result", "kubemoor"); result != "success" ||
		!strings.Contains(node.Journal("kubemoor"), "stopped") {
		t.Errorf("SIGTERM ended the daemon with %q", result)
	}

	node.SetKubeletArgs("--max-pods=50")
	report = node.Report("doctor")
	provider := report.Settings["kubelet"]["cloud-provider"]
	node.Expect("doctor tells the running value from the one on disk", report,
		provider.Running == "external" && provider.Value == "" && report.Has("restart-pending") && report.Has("drift"))
	node.Require("the kubelet was never restarted", kubeletUndisturbed)
}

func stopAPIServer(node *testnode.Node) {
	var container string
	node.Eventually("the API server's pod names its container", func() error {
		result := node.Try("sh", "-c", `kubectl --namespace=kube-system get pod kube-apiserver-`+testnode.Name+
			` --output='jsonpath={.status.containerStatuses[0].containerID}' | grep -o '[0-9a-f]\{64\}'`)
		container = strings.TrimSpace(result.Stdout)
		return result.Err()
	})
	node.Run("mv", "/etc/kubernetes/manifests/kube-apiserver.yaml", "/root/")
	// Left to the kubelet, it would serve open watches for another 30 s.
	node.Try("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)
}
