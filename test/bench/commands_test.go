//go:build e2e

package bench

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"kubemoor/test/apiserver"
)

var (
	quickRuns = size(51, 3)
	slowRuns  = size(3, 1)
	manyNodes = size(5000, 100)
)

// The play is as quick as Ansible gets: local, pipelined, and without facts.
const play = `- hosts: localhost
  connection: local
  gather_facts: false
  vars: {ansible_python_interpreter: /usr/bin/python3, ansible_pipelining: true}
  tasks:
  - lineinfile: {path: ROOT` + envFile + `, regexp: ^KUBELET_EXTRA_ARGS=, line: %q}
  - copy: {src: ROOT` + cloudSource + `, dest: ROOT` + cloudConfig + `, mode: "0600"}
  - lineinfile: {path: "ROOT{{ item }}", regexp: "cloud-provider|cloud-config|providerID", state: absent}
    loop: [` + flagsFile + `, ` + kubeletConfig + `, /usr/lib/systemd/system/kubelet.service, /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf]
`

func measureApply(t *testing.T, probe string, w *worker) {
	root, home := newAppliedTree(t, workerFiles()), t.TempDir()
	line, err := os.ReadFile(root.path(envFile))
	check(t, err)
	text := fmt.Sprintf(play, strings.TrimSpace(string(line)))
	check(t, os.WriteFile(home+"/play.yaml", []byte(strings.ReplaceAll(text, "ROOT", string(root))), 0o600))
	ansible := []string{"env", "HOME=" + home, "ANSIBLE_REMOTE_TEMP=" + home, "LC_ALL=C.UTF-8", "/usr/bin/ansible-playbook", "--inventory=localhost,", home + "/play.yaml"}
	before := root.read(t)
	version, _, _ := strings.Cut(output(t, "dpkg-query", "--show", "--showformat=${Version}", "ansible-core"), "-")
	peer := timeOnHost(t, probe, slowRuns, ansible...).time("ansible-core " + version)
	if !maps.Equal(root.read(t), before) {
		t.Fatal("the play had something to do")
	}
	results.compare(t, "`apply` with nothing to do, files alone", timeOnHost(t, probe, quickRuns, root.command("apply")...).time(""), peer, 1.0/200)
	requireNoChange(t, w.For(t).Run(nodeKubemoor, "apply", "-o", "json"))
	live := func(args ...string) float64 {
		return median(w.time(t, quickRuns, append([]string{nodeKubemoor}, args...)...).Seconds)
	}
	// Each leaves out one more part of the work.
	whole, noCluster := live("apply"), live("apply", "--kubeconfig=/dev/null")
	noScan, startUp := live("apply", "--kubeconfig=/dev/null", "--kubernetes-version="+apiserver.Version), live("--version")
	results.compare(t, "`apply` with nothing to do, live node", milliseconds(whole, ""), peer, 1.0/200)
	results.add(row{what: "Of that time", ours: fmt.Sprintf("%s to start, %s for files and processes, %s to find the version, %s for the API server",
		milliseconds(startUp, ""), milliseconds(noScan-startUp, ""), milliseconds(noCluster-noScan, ""), milliseconds(whole-noCluster, ""))})
}

func measureGuard(t *testing.T, w *worker) {
	_, command, found := strings.Cut(w.For(t).ReadFile(guardDropIn), "ExecStartPre=-")
	if !found {
		t.Fatalf("%s has no command", guardDropIn)
	}
	results.compare(t, "The guard with nothing to do", w.time(t, quickRuns, strings.Fields(command)...).time(""),
		w.time(t, quickRuns, "kubelet", "--version").time("`kubelet --version`"), 0.5)
}

func timeStatus(t *testing.T, probe string, api *apiCluster, nodes int) timings {
	api.grow(t, nodes)
	command := []string{kubemoor, "status", "--kubeconfig=" + api.Admin}
	report := decode[struct{ Nodes []struct{} }](t, output(t, append(slices.Clone(command), "-o", "json")...))
	if len(report.Nodes) != nodes {
		t.Fatalf("status shows %d nodes, want %d", len(report.Nodes), nodes)
	}
	return timeOnHost(t, probe, slowRuns, command...)
}

func compareStatus(t *testing.T, probe string, api *apiCluster, ours timings) {
	kubectl := api.Command("get", "nodes", "-o", "json")
	peer := timeOnHost(t, probe, slowRuns, slices.Concat([]string{"env"}, kubectl.Env, kubectl.Args)...)
	results.compare(t, fmt.Sprintf("`status` on %d nodes", manyNodes), ours.time(""), peer.time("`kubectl get nodes -o json`"), 1)
}

// measureFileScale starts from generous sizes, so that start-up time hides less of the growth.
func measureFileScale(t *testing.T, probe string) {
	timeApply := func(dropInCount, kib int) timings {
		files := workerFiles()
		for i := range dropInCount {
			files[fmt.Sprintf("%s/50-%03d.conf", dropIns, i)] = fmt.Sprintf("[Service]\nEnvironment=SITE_%d=value\n", i)
		}
		files[kubeletConfig] += "clusterDNS:\n"
		for i := range kib * 1024 / 32 {
			files[kubeletConfig] += fmt.Sprintf("- 2001:db8:0:0:0:0:0:%04x # dns\n", i)
			files[flagsFile] += fmt.Sprintf("SITE_%05d=\"a made-up sentence\"\n", i)
		}
		return timeOnHost(t, probe, size(21, 3), newAppliedTree(t, files).command("apply")...)
	}
	usual := timeApply(10, 8)
	addGrowth(t, "`apply`, 100 drop-ins against 10", timeApply(100, 8), usual)
	addGrowth(t, "`apply`, files of 80 KiB against 8", timeApply(10, 80), usual)
}

func addGrowth(t *testing.T, what string, large, small timings) {
	results.compare(t, what+": time", large.time(""), small.time("a tenth"), 10)
	results.compare(t, what+": memory", figure{median(large.PeakMiB), "MiB", ""}, figure{median(small.PeakMiB), "MiB", "a tenth"}, 10)
}
