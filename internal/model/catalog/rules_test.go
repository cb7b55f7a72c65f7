package catalog

import "testing"

func TestFlagRemovedIn(t *testing.T) {
	for name, test := range map[string]struct {
		component   Component
		flag        string
		minor, want int
	}{
		"last release that has it":    {Kubelet, CloudConfig, 33, 0},
		"first release without it":    {Kubelet, CloudConfig, 34, 34},
		"newer than the tables":       {Kubelet, CloudConfig, 99, 34},
		"unknown version":             {Kubelet, CloudConfig, 0, 0},
		"API server loses it earlier": {APIServer, CloudConfig, 33, 33},
		"controller manager keeps it": {ControllerManager, CloudConfig, 37, 0},
		"flag of one provider":        {ControllerManager, "cloud-provider-gce-lb-src-cidrs", 31, 31},
		"volume plugin stays":         {ControllerManager, "external-cloud-volume-plugin", 37, 0},
		"removed, but no cloud flag":  {Kubelet, "network-plugin", 37, 0},
	} {
		t.Run(name, func(t *testing.T) {
			got, removed := FlagRemovedIn(test.component, test.flag, Minor(test.minor))
			if got != test.want || removed != (test.want != 0) {
				t.Errorf("got %d, %t; want %d", got, removed, test.want)
			}
		})
	}
}

func TestIsCloudFlag(t *testing.T) {
	for flag, want := range map[string]bool{
		CloudProvider: true, NodeIP: true, "azure-container-registry-config": true,
		FeatureGates: false, "kubeconfig": false, "": false,
	} {
		if got := IsCloudFlag(flag); got != want {
			t.Errorf("IsCloudFlag(%q) = %t", flag, got)
		}
	}
}

func TestGateRejects(t *testing.T) {
	for name, test := range map[string]struct {
		gate, value string
		minor       int
		want        string
	}{
		"too early":             {ProvidersGate, "true", 21, "does not exist before 1.22"},
		"just added":            {ProvidersGate, "true", 22, ""},
		"off before the lock":   {ProvidersGate, "false", 30, ""},
		"off once locked":       {ProvidersGate, "false", 31, "is locked to true from 1.31"},
		"on once locked":        {ProvidersGate, "true", 32, ""},
		"on, spelt as a number": {ProvidersGate, "1", 32, ""},
		"removed":               {ProvidersGate, "true", 33, "was removed in 1.33"},
		"removed beats locked":  {ProvidersGate, "false", 33, "was removed in 1.33"},
		"unknown version":       {ProvidersGate, "false", 0, ""},
		"never locked":          {"InTreePluginAWSUnregister", "false", 30, ""},
		"older than the tables": {"GCERegionalPersistentDisk", "false", 11, ""},
		"locked in one patch":   {"CSIMigrationvSphere", "false", 26, ""},
	} {
		t.Run(name, func(t *testing.T) {
			gate, known := GateNamed(test.gate)
			if got := gate.Rejects(test.value, Minor(test.minor)); !known || got != test.want {
				t.Errorf("got %q, known: %t; want %q", got, known, test.want)
			}
		})
	}
}

func TestGateNamedIgnoresOtherGates(t *testing.T) {
	for _, name := range []string{"", "disablecloudproviders", "CSIMigrationPortworx", "RotateKubeletServerCertificate"} {
		if gate, known := GateNamed(name); known {
			t.Errorf("GateNamed(%q) = %v", name, gate)
		}
	}
}

func TestJudgeProvider(t *testing.T) {
	providersOn := map[string]bool{ProvidersGate: true}
	providersOff := map[string]bool{ProvidersGate: false}
	credentialsOff := map[string]bool{CredentialsGate: false}
	bothOff := map[string]bool{ProvidersGate: false, CredentialsGate: false}
	for name, test := range map[string]struct {
		component Component
		value     string
		minor     int
		gates     map[string]bool
		want      Verdict
	}{
		"empty":                          {Kubelet, "", 37, nil, Accepted},
		"external":                       {Kubelet, External, 37, nil, Accepted},
		"external with the gates off":    {ControllerManager, External, 30, bothOff, Accepted},
		"vendor's word":                  {Kubelet, "hcloud", 25, nil, Unknown},
		"wrong case":                     {Kubelet, "AWS", 25, nil, Unknown},
		"last in-tree release":           {Kubelet, "aws", 26, nil, Accepted},
		"first release without it":       {Kubelet, "aws", 27, nil, Removed},
		"no gate brings it back":         {ControllerManager, "azure", 30, bothOff, Removed},
		"azure is not Azure Stack Hub":   {Kubelet, "azure", 28, nil, Accepted},
		"gated off by default":           {Kubelet, "gce", 29, nil, GatedOff},
		"gated off early":                {ControllerManager, "gce", 25, providersOn, GatedOff},
		"kept by the gate":               {Kubelet, "gce", 30, providersOff, Accepted},
		"not kept by the other gate":     {Kubelet, "gce", 30, credentialsOff, GatedOff},
		"unknown version":                {Kubelet, "aws", 0, nil, Accepted},
		"old API server takes anything":  {APIServer, "hcloud", 28, nil, Accepted},
		"new API server does not":        {APIServer, "hcloud", 29, nil, Unknown},
		"API server with one gate off":   {APIServer, "gce", 30, providersOff, GatedOff},
		"API server with both gates off": {APIServer, "gce", 30, bothOff, Accepted},
		"API server external":            {APIServer, External, 29, nil, Accepted},
		"API server external, gate off":  {APIServer, External, 29, credentialsOff, GatedOn},
	} {
		t.Run(name, func(t *testing.T) {
			if got := JudgeProvider(test.component, test.value, Minor(test.minor), test.gates); got != test.want {
				t.Errorf("got verdict %d, want %d", got, test.want)
			}
		})
	}
}

func TestGateRowsAreInOrder(t *testing.T) {
	for _, gate := range Gates {
		if first, _ := GateNamed(gate.Name); first != gate {
			t.Errorf("%s has two rows", gate.Name)
		}
		if gate.LockedIn != 0 && gate.LockedIn <= gate.AddedIn ||
			gate.RemovedIn != 0 && gate.RemovedIn <= max(gate.AddedIn, gate.LockedIn) {
			t.Errorf("%+v is not added, locked and removed in that order", gate)
		}
	}
}
