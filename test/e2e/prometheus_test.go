//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubemoor/test/testnode"
)

const (
	stuckAlert     = `ALERTS{alertname="KubemoorStuckUninitialized", alertstate="firing"}`
	prometheusUnit = `[Service]
ExecStart=/usr/local/bin/prometheus --config.file=/root/prometheus.yaml --storage.tsdb.path=/root/tsdb --web.listen-address=127.0.0.1:9090
`
)

func TestPrometheusRules(t *testing.T) {
	t.Parallel()
	node := testnode.Boot(t)
	copyCharts(t, node)
	node.Run("promtool", "check", "rules", "--lint-fatal", chartInNode+"/files/alerts.yaml")
	node.Run("promtool", "test", "rules", "/root/test/chart/alerts_test.yaml")
}

// prometheusRule is the chart's object, with the part that Prometheus loads left as it is.
type prometheusRule struct{ Spec json.RawMessage }

// startPrometheus runs it with the shipped scrape config and the chart's rules.
func startPrometheus(t *testing.T, node *testnode.Node) {
	t.Helper()
	// Debian's build lacks Kubernetes discovery.
	installFromCondaForge(t, node, "prometheus==2.34.0", "prometheus")
	rules := renderOne[prometheusRule](t, node, "prometheusrule.yaml", "prometheusRule: {enabled: true, overrides: {KubemoorStuckUninitialized: {for: 0s}}}")
	node.WriteFile("/root/rules.yaml", string(rules.Spec))
	// It runs beside the cluster, not in a pod.
	jobs := strings.Replace(node.ReadFile(chartInNode+"/files/scrape-config.yaml"), "- role: pod\n", "- role: pod\n      kubeconfig_file: /root/.kube/config\n", 1)
	node.WriteFile("/root/prometheus.yaml", "global: {scrape_interval: 2s, evaluation_interval: 2s}\nrule_files: [rules.yaml]\nscrape_configs:\n"+jobs)
	node.StartService("test-prometheus", prometheusUnit)
	node.Within(time.Minute, "Prometheus answers", prometheusHas(node, "vector(1)", map[string]string{}))
}

// queryPrometheus returns the labels of each series in the answer.
func queryPrometheus(node *testnode.Node, query string) ([]map[string]string, error) {
	page, err := node.Get("http://127.0.0.1:9090/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	err = json.Unmarshal([]byte(page), &answer)
	var series []map[string]string
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, err
}

func prometheusHas(node *testnode.Node, query string, want ...map[string]string) func() error {
	return func() error {
		got, err := queryPrometheus(node, query)
		if err == nil && !cmp.Equal(got, want) {
			return fmt.Errorf("%s gives %v, want %v", query, got, want)
		}
		return err
	}
}

// scraped is a check that Prometheus reaches that many of the node's pods.
func scraped(node *testnode.Node, count int) func() error {
	return prometheusHas(node, fmt.Sprintf("count by (node) (up == 1) == %d", count), map[string]string{"node": testnode.Name})
}

func prometheusFiresForNodeWithoutIP(t *testing.T, node *testnode.Node) {
	// An hour passes.
	node.Kubectl("patch", "node", testnode.Name, fmt.Sprintf(
		`--patch={"spec": {"taints": [{"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule", "timeAdded": %q}]}}`,
		time.Now().Add(-time.Hour).Format(time.RFC3339)))
	helmUpgrade(node, chartAPIServer)
	restoreCNI(node)
	startPrometheus(t, node)
	awaitChartPod(t, node, "deployment", "reporter")
	if ip := awaitChartPod(t, node, "daemonset", "agent").Status.PodIP; ip != "" {
		t.Fatalf("the agent has the address %s, so this proves nothing", ip)
	}

	node.Eventually("the alert fires with its cause", prometheusHas(node, "group by (cause, scope, severity) ("+stuckAlert+")",
		map[string]string{"cause": "ccm-missing", "scope": "cluster", "severity": "critical"}))
	node.Eventually("the agent's word arrives through the reporter", prometheusHas(node,
		"group by (node) (kubemoor_cluster_node_agent_reporting == 1)", map[string]string{"node": testnode.Name}))
	node.Require("the agent itself is out of reach", prometheusHas(node, "kubemoor_enforcing"))
	node.Require("only the reporter is scraped", scraped(node, 1))
}

func prometheusAnswersTheDashboard(t *testing.T, node *testnode.Node) {
	refreshAgentPod(node)
	node.Eventually("the agent is scraped, now that its node has an IP", scraped(node, 2))
	node.Eventually("the rollback has an alert", prometheusHas(node, `group(ALERTS{alertname="KubemoorChangeRolledBack"})`, map[string]string{}))
	configMap := renderOne[struct{ Data map[string]string }](t, node, "dashboard.yaml", "dashboard: {enabled: true}")
	dashboard := decodeYAML[struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}](t, configMap.Data["kubemoor.json"])
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			node.Eventually(panel.Title+" has data", func() error {
				// At any time so far: the node was either stuck or scraped, never both.
				series, err := queryPrometheus(node, "last_over_time(("+target.Expr+")[30m:2s])")
				if err == nil && len(series) == 0 {
					return fmt.Errorf("%s gives nothing", target.Expr)
				}
				return err
			})
		}
	}
}

func prometheusResolves(_ *testing.T, node *testnode.Node) {
	node.Require("the alert still fires", prometheusHas(node, "group("+stuckAlert+")", map[string]string{}))
	restoreCNI(node)
	node.StartCCM()
	node.Eventually("the taint is gone", node.Untainted)
	node.Eventually("the alert is resolved, with the reporter still heard", prometheusHas(node,
		"group(kubemoor_cluster_known == 1) unless on () "+stuckAlert, map[string]string{}))
}
