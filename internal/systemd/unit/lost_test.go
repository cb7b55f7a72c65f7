package unit_test

import (
	"slices"
	"strings"
	"testing"

	"kubemoor/internal/rootfs/roottest"
	"kubemoor/internal/systemd/unit"
	"kubemoor/internal/systemd/unit/unittest"
)

func TestLost(t *testing.T) {
	const (
		flag   = "--cloud=x"
		extra  = "KUBELET_EXTRA_ARGS"
		assign = extra + "=" + flag + "\n"
		setsIt = "[Service]\nEnvironment=" + assign
	)
	conf := func(lines string) files { return files{adminConf: "[Service]\n" + lines} }
	for title, test := range map[string]struct {
		files                    files
		at, variable, reason, by string
	}{
		"a file beats Environment": {files{adminConf: setsIt, defaultFile: extra + "=\n"}, adminConf + ":2", extra, "beats", defaultFile + ":1"},
		"assigned twice":           {files{defaultFile: assign + extra + "=--b\n"}, defaultFile + ":1", extra, "replaces", defaultFile + ":2"},
		"reset":                    {files{adminConf: setsIt + "Environment=\n"}, adminConf + ":2", extra, "clears", adminConf + ":3"},
		"unset":                    {files{adminConf: setsIt + "UnsetEnvironment=" + assign}, adminConf + ":2", extra, "removes", adminConf + ":3"},
		"never expanded":           {files{defaultFile: "KUBELET_ARGS=" + flag}, defaultFile + ":1", "KUBELET_ARGS", "never expands", ""},
		"reset command":            {files{vendorUnit: "[Service]\nExecStart=/bin/x \\\n" + flag}, vendorUnit + ":3", "", "clears", vendorConf + ":5"},
		"reset file list":          {files{defaultFile: assign, adminConf: "[Service]\nEnvironmentFile=\n"}, defaultFile + ":1", extra, "drops", adminConf + ":2"},
		"hidden drop-in":           {files{adminConf: "", vendorUnit + ".d/20-cloud.conf": setsIt}, vendorUnit + ".d/20-cloud.conf:2", extra, "hides", adminConf},
		"hidden unit":              {files{adminUnit: "[Unit]\n", vendorUnit: setsIt}, vendorUnit + ":2", extra, "hides", adminUnit},
		"backup of a drop-in":      {files{adminConf + ".bak": setsIt}, adminConf + ".bak:2", extra, ".conf", ""},
		"wrong suffix":             {files{adminUnit + ".d/cloud.cfg": setsIt}, adminUnit + ".d/cloud.cfg:2", extra, ".conf", ""},
		"export":                   {files{defaultFile: "export " + assign}, defaultFile + ":1", extra, "export", ""},
		"BOM":                      {files{defaultFile: "\ufeff" + assign}, defaultFile + ":1", extra, "byte order mark", ""},
		"UTF-16 file":              {files{defaultFile: unittest.UTF16("#\r\n" + assign)}, defaultFile + ":2", extra, "UTF-16", ""},
		"UTF-16 drop-in":           {files{adminConf: unittest.UTF16(setsIt)}, adminConf + ":2", extra, "UTF-16", ""},
		"after a comment":          {files{defaultFile: "# a \\\n" + assign}, defaultFile + ":2", extra, "comment", ""},
		"after an open quote":      {files{defaultFile: "A=\"\n" + assign}, defaultFile + ":2", extra, "open quote", ""},
		"bare flag in a file":      {files{defaultFile: flag}, defaultFile + ":1", "", "NAME=value", ""},
		"no section":               {files{adminConf: "Environment=" + assign}, adminConf + ":1", extra, "[Service]", ""},
		"file in wrong section":    {files{adminConf: "[Unit]\nEnvironmentFile=/e", "/e": assign}, "/e:1", extra, "[Service]", ""},
		"misspelt":                 {conf("environmnt=" + assign), adminConf + ":2", extra, "no directive", ""},
		"no directive":             {conf(assign), adminConf + ":2", extra, "no directive", ""},
		"unquoted item":            {conf("Environment=" + extra + "=--a " + flag), adminConf + ":2", "", "splits", ""},
		"unclosed item":            {conf("Environment=\"" + assign), adminConf + ":2", extra, "unclosed", ""},
		"percent sign":             {conf("Environment=\"" + extra + "=" + flag + " 5%z\""), adminConf + ":2", extra, "specifier", ""},
		"blank after a backslash":  {conf("ExecStart=\nExecStart=/bin/x \\ \n " + flag), adminConf + ":4", "", "backslash", ""},
		"after a fault":            {conf("ExecStop=a/b\nEnvironment=" + assign), adminConf + ":3", extra, "stops reading", ""},
	} {
		t.Run(title, func(t *testing.T) {
			service := load(t, roottest.New(t, kubeadm, test.files).View(), kubelet)
			if slices.Contains(unittest.Texts(service.Args), flag) {
				t.Fatal("the flag is not lost")
			}
			holders := slices.DeleteFunc(service.Lost, func(lost unit.Lost) bool {
				return lost.Variable == "A" || !slices.Contains(unittest.Texts(lost.Words), flag)
			})
			if len(holders) != 1 {
				t.Fatalf("got %+v", holders)
			}
			got := holders[0]
			if got.Words[0].At.String() != test.at || got.Variable != test.variable || !strings.Contains(got.Reason, test.reason) ||
				got.By.String() != test.by || got.Fix == "" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestHealthyNodeLosesNothing(t *testing.T) {
	service := load(t, roottest.New(t, kubeadm, files{
		defaultFile: "# none yet\nKUBELET_EXTRA_ARGS=\n",
		adminConf:   "\ufeff# a note\n[Unit]\nAfter=a.service\n[Service]\nCPUAccounting=true\nExecStop=/bin/x --y\nX-Owner=ops\n[Install]\nWantedBy=b.target\n",
	}).View(), kubelet)
	if len(service.Lost) > 0 || len(service.Problems) > 0 {
		t.Errorf("lost: %+v\nproblems: %+v", service.Lost, service.Problems)
	}
}

func TestUnread(t *testing.T) {
	const rpmFile = "/etc/sysconfig/kubelet"
	view := roottest.New(t, kubeadm, files{
		defaultFile: "KUBELET_EXTRA_ARGS=--a\n", rpmFile: "\nKUBELET_EXTRA_ARGS=--b\n", "/etc/link": "-> " + defaultFile,
	}).View()
	service := load(t, view, kubelet)
	for range 2 {
		got := service.Unread(view, defaultFile, rpmFile, "/etc/link", "/etc/absent")
		if len(got) != 1 || got[0].At.String() != rpmFile+":2" || got[0].Words[0].Text != "--b" || !strings.Contains(got[0].Fix, defaultFile) {
			t.Errorf("got %+v", got)
		}
	}
}
