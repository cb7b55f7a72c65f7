package redact

import (
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestSecretsAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		`token: planted`:                                                    `token: *`,
		`token: planted planted # planted`:                                  `token: *`,
		"agent-token: 'planted '' planted'\r\nb: c":                         "agent-token: *\r\nb: c",
		"token: >-\n  planted\n  planted\nb: c":                             "token: *\n\n\nb: c",
		"token:\n  planted\nb: c":                                           "token:*\n\nb: c",
		`{"token":"planted","a":"b"}`:                                       `{"token":*,"a":"b"}`,
		`{"aadClientSecret": "planted\"planted", "a": 1}`:                   `{"aadClientSecret": *, "a": 1}`,
		`K3S_TOKEN=planted planted`:                                         `K3S_TOKEN=*`,
		`export OS_PASSWORD='planted planted'`:                              `export OS_PASSWORD=*`,
		"PASSWORD=\"planted\nplanted\"\nA=b":                                "PASSWORD=*\n\nA=b",
		`Environment="AWS_SECRET_ACCESS_KEY=/planted" "A=b"`:                `Environment="AWS_SECRET_ACCESS_KEY=*" "A=b"`,
		`Environment="K3S_TOKEN=planted planted"`:                           `Environment="K3S_TOKEN=*"`,
		`ARGS="--token=planted --cloud-provider=external"`:                  `ARGS="--token=* --cloud-provider=external"`,
		`ExecStart=k3s server -t planted --token planted --a`:               `ExecStart=k3s server -t * --token * --a`,
		"\t'--token' \\\n\t'planted' \\\n\t'--a'":                           "\t'--token' \\\n\t* \\\n\t'--a'",
		`args: ["--token", "planted", "--a=b"]`:                             `args: ["--token", *, "--a=b"]`,
		`args: ["--token=planted planted","--a=b"]`:                         `args: ["--token=*","--a=b"]`,
		"- --token\n- planted\n- --a=b":                                     "- --token\n- *\n- --a=b",
		`--datastore-endpoint=mysql://u:planted@tcp(h)/d`:                   `--datastore-endpoint=*`,
		`HTTPS_PROXY=http://u:planted/planted@proxy:3128`:                   `HTTPS_PROXY=http://*@proxy:3128`,
		`{"name":"OS_PASSWORD","value":"planted"},{"name":"A","value":"b"}`: `{"name":"OS_PASSWORD","value":*},{"name":"A","value":"b"}`,
		"- name: OS_PASSWORD\n  value: planted\n- name: A":                  "- name: OS_PASSWORD\n  value: *\n- name: A",
		"- token: |\n    planted\n\n    planted\n  b: c":                    "- token: *\n\n\n\n  b: c",
		`--etcd-servers="https://u:planted planted@h:2379"`:                 `--etcd-servers="https://*@h:2379"`,
		`certificateKey: planted`:                                           `certificateKey: *`,
		`url: https://planted@example.test/`:                                `url: https://*@example.test/`,
	} {
		if got := strings.ReplaceAll(Line(text), Mask, "*"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTheRestIsKept(t *testing.T) {
	for _, text := range []string{
		`["--anonymous-auth=false", "--cloud-provider=azure"]`, `--authentication-token-webhook --cloud-provider=external`,
		`--master=https://h:6443 --owner=a@b`, "# see https://h:6443 or write to a@b",
		`--token-file=/etc/token --image-credential-provider-bin-dir=/opt/bin`, `- --controllers=*,tokencleaner` + "\n- --v=2",
		`--kubelet-client-key=/etc/kubernetes/pki/a.key`, `--requestheader-allowed-names=front-proxy`, "token:\nb: c",
		`--provider-id=openstack:///1 --feature-gates=DisableKubeletCloudCredentialProviders=false`, "# the token is elsewhere",
		"- name: cloud-provider\n  value: external",
	} {
		if got := Line(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSetting(t *testing.T) {
	for _, c := range [][3]string{
		{"manifest-url-header", "a:planted", Mask}, {"oidc-client-secret", "/etc/planted", Mask}, {"anonymous-auth", "false", "false"},
		{"etcd-keyfile", "k.pem", "k.pem"}, {"node-labels", "a=1,b=2", "a=1,b=2"}, {"etcd-servers", "https://u:planted@h", "https://" + Mask + "@h"},
	} {
		if got := Setting(c[0], c[1]); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("token: \"a\\\nb\" --password 'c'\nKEY=https://u:p@h\\")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Line(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Fatalf("the lines moved: %q", got)
		}
	})
}

// Whatever a secret holds, none of it shows once a file's own rules have quoted it.
func FuzzSecretIsMasked(f *testing.F) {
	for _, middle := range []string{"", " ", `"`, "'", `\`, "\n", `",`, "', ", " #", ": ", " --a ", "\n\n"} {
		f.Add(middle)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		secret := "planted" + middle + "planted"
		inYAML, err := yaml.Marshal([]map[string]string{{"name": "OS_PASSWORD", "value": secret}, {"token": secret}})
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{
			string(inYAML),
			`{"aadClientSecret":` + strconv.Quote(secret) + `,"a":"b"}`,
			`["--token",` + strconv.Quote(secret) + `]`,
			"K3S_TOKEN=" + strconv.Quote(secret),
			"export OS_PASSWORD='" + strings.ReplaceAll(secret, "'", `'\''`) + "'",
			"ExecStart=k3s --token " + strconv.Quote(secret) + " --a",
		} {
			if got := Line(text); strings.Contains(got, "planted") {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}

func TestPath(t *testing.T) {
	for name, want := range map[string]string{
		"/etc/a.pem": "/etc/a.pem", "/etc/catoken=planted": "/etc/catoken...", "[Global]\nplanted": "[Global]...",
		`{"a":"planted"}`: "...", strings.Repeat("planted", 30): "a very long path",
	} {
		if got := Path(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
