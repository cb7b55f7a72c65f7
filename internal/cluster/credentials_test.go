package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/rootfs/roottest"
)

const secret = "hunter2"

// wantError also checks that err gives away no planted secret.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("error is %v, want one with %q and without %q", err, want, secret)
	}
}

// probe returns a request of the client, to show how it authenticates.
func (s *apiServer) probe(client *Client) *call {
	s.t.Helper()
	return s.answer(http.StatusOK, listJSON("NodeList", "1"), func() {
		if err := client.Node(s.t.Context()).Err; err != nil {
			s.t.Error(err)
		}
	})
}

func TestCredentialsInOrderOfChoice(t *testing.T) {
	server := newAPIServer(t)
	own := roottest.New(t, roottest.Files{
		"/admin.conf": server.kubeconfig("{token: operator}"), "/pki/ca.crt": server.caPEM(),
		"/pod/token": "pod\n", "/pod/ca.crt": server.caPEM(),
	})
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	must(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)

	opts := kubeletOptions(t, server.joined())
	opts.serviceAccountDir = filepath.Join(own.Dir(), "pod")
	opts.UserAgent = "test/1"
	check := func(authorization, serial string) {
		t.Helper()
		c := server.probe(newClient(t, opts))
		wantEqual(t, []string{authorization, serial, "test/1"}, []string{c.header.Get("Authorization"), c.serial, c.header.Get("User-Agent")})
	}
	opts.InCluster, opts.Kubeconfig = true, filepath.Join(own.Dir(), "admin.conf")
	check("Bearer operator", "")
	opts.Kubeconfig = ""
	check("Bearer pod", "")

	rotating := newClient(t, opts)
	roottest.Write(t, own, roottest.Files{"/pod/token": "rotated"})
	wantEqual(t, "Bearer rotated", server.probe(rotating).header.Get("Authorization"))

	opts.InCluster = false
	check("", "first")
	opts.InCluster, opts.serviceAccountDir = true, t.TempDir()
	check("", "first")
}

func TestKubeletSwapsItsCertificateSymlink(t *testing.T) {
	server, client := joinedClient(t)
	wantEqual(t, "first", server.probe(client).serial)
	certificate, key := issue(t, "system:node:worker", "second")
	roottest.Write(t, client.opts.Root, roottest.Files{
		"/var/lib/kubelet/pki/second.pem": certificate + key,
		currentPEM:                        "-> /var/lib/kubelet/pki/second.pem",
	})
	wantEqual(t, "second", server.probe(client).serial)
	eventually(t, "the old connection is closed", func() bool { return server.open.Load() == 1 })
}

func TestCertificateAndKeyAreRewrittenOneByOne(t *testing.T) {
	server := newAPIServer(t)
	certificate, key := issue(t, "system:node:worker", "first")
	opts := kubeletOptions(t, server.joined(), roottest.Files{
		kubeletConf:   server.kubeconfig("{client-certificate: ../../client.crt, client-key: ../../../../client.key}"),
		"/client.crt": certificate, "/client.key": key,
	})
	client := newClient(t, opts)
	certificate, key = issue(t, "system:node:worker", "second")
	for _, step := range []struct{ file, text, serial string }{
		{"/client.crt", "", "first"},
		{"/client.crt", certificate, "first"},
		{"/client.key", key, "second"},
	} {
		roottest.Write(t, opts.Root, roottest.Files{step.file: step.text})
		wantEqual(t, step.serial, server.probe(client).serial)
	}
}

func TestServerMustBeTrusted(t *testing.T) {
	server := newAPIServer(t)
	stranger, _ := issue(t, "another authority", "")
	client := newClient(t, kubeletOptions(t, server.joined(), roottest.Files{"/etc/kubernetes/pki/ca.crt": stranger}))
	wantError(t, client.Node(t.Context()).Err, "unknown authority")
}

func TestNodeHasNotJoined(t *testing.T) {
	server := newAPIServer(t)
	cases := map[string]Options{
		"no options":       {},
		"no kubeconfig":    kubeletOptions(t),
		"empty kubeconfig": kubeletOptions(t, roottest.Files{kubeletConf: "\n"}),
		"no certificate":   kubeletOptions(t, server.joined(), roottest.Files{currentPEM: "-> pending.pem"}),
	}
	for name, opts := range cases {
		if _, err := Connect(opts); !errors.Is(err, ErrNoCredentials) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	// A mistyped flag must not pass for a node that has yet to join.
	if _, err := Connect(Options{Kubeconfig: filepath.Join(t.TempDir(), "typo")}); !errors.Is(err, os.ErrNotExist) || errors.Is(err, ErrNoCredentials) {
		t.Errorf("absent --kubeconfig: got %v", err)
	}
}

func TestBadKubeconfigsAreExplainedWithoutSecrets(t *testing.T) {
	server := newAPIServer(t)
	outside := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(outside, []byte(secret), 0o600))
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	cases := map[string]struct{ text, want string }{
		"broken YAML":       {"users:\n- user:\n  token: \"" + secret, "invalid YAML near line 3"},
		"unknown alias":     {"token: *" + secret, "not a kubeconfig"},
		"alias bomb":        {"a: &a " + strings.Repeat(secret, 20_000) + "\nb: [" + strings.Repeat("*a,", 600) + "]", "kubelet.conf:2"},
		"just a token":      {secret, "not a kubeconfig"},
		"wrong kind":        {"apiVersion: v1\nkind: " + secret, "not a kubeconfig"},
		"duplicate user":    {"users: [{name: u, user: {token: " + secret + "}}, {name: u}]", "not a kubeconfig"},
		"bad base64":        {server.kubeconfig("{client-key-data: '!" + secret + "'}"), "not a kubeconfig"},
		"no context":        {"users: [{name: u, user: {token: " + secret + "}}]", "current-context"},
		"no server":         {kubeconfigFor("{}", "{}"), "no cluster with a server"},
		"bad server":        {kubeconfigFor("{server: 'https://u:"+secret+"@127.0.0.1:port'}", "{}"), "server is not a URL"},
		"bad proxy":         {kubeconfigFor("{server: '"+server.URL+"', proxy-url: 'ftp://u:"+secret+"@127.0.0.1'}", "{}"), "proxy-url"},
		"bad key":           {server.kubeconfig("{client-certificate: " + currentPEM + ", client-key-data: " + encoded + "}"), "key"},
		"key given as path": {server.kubeconfig("{client-key: LS0tLS1" + secret + "}"), "must name a file"},
		"outside the root":  {server.kubeconfig("{tokenFile: " + outside + "}"), "no such file"},
		"plugin":            {server.kubeconfig("{exec: {command: aws, args: [" + secret + "]}}"), "only on the node itself"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := Connect(kubeletOptions(t, server.joined(), roottest.Files{kubeletConf: tc.text}))
			wantError(t, err, tc.want)
		})
	}
}

func TestFIFOsDoNotHang(t *testing.T) {
	server := newAPIServer(t)
	for _, name := range []string{kubeletConf, "/etc/kubernetes/pki/ca.crt"} {
		opts := kubeletOptions(t, server.joined())
		fifo := filepath.Join(opts.Root.Dir(), name)
		must(t, errors.Join(os.Remove(fifo), syscall.Mkfifo(fifo, 0o600)))
		for _, opts.Kubeconfig = range []string{"", filepath.Join(opts.Root.Dir(), kubeletConf)} {
			if _, err := Connect(opts); !errors.Is(err, rootfs.ErrNotRegular) {
				t.Errorf("FIFO at %s, --kubeconfig %q: got %v", name, opts.Kubeconfig, err)
			}
		}
	}
}

// pluginClient uses a kubelet's kubeconfig on the root "/", with script as its plugin.
func pluginClient(t *testing.T, server *apiServer, script string) *Client {
	dir := roottest.New(t, roottest.Files{
		"/kubeconfig": server.kubeconfig("{exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin}}"),
		"/pki/ca.crt": server.caPEM(),
		"/plugin":     "#!/bin/sh\n" + script,
	}).Dir()
	must(t, os.Chmod(filepath.Join(dir, "plugin"), 0o700))
	root, err := rootfs.Open("/")
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return newClient(t, Options{Root: root, KubeletKubeconfig: filepath.Join(dir, "kubeconfig"), NodeName: "worker"})
}

func TestPlugin(t *testing.T) {
	server := newAPIServer(t)
	t.Run("gives a token", func(t *testing.T) {
		client := pluginClient(t, server, `echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "t"}}'`)
		wantEqual(t, "Bearer t", server.probe(client).header.Get("Authorization"))
	})
	t.Run("prints something else", func(t *testing.T) {
		client := pluginClient(t, server, `echo '{"token": "`+secret+`"}'`)
		wantError(t, client.Node(t.Context()).Err, "gave no usable credentials")
	})
	t.Run("hangs", func(t *testing.T) {
		client := pluginClient(t, server, `while [ -e "$0" ]; do sleep 0.05; done`)
		client.timing.request = 20 * time.Millisecond
		for range 2 * cap(pluginSlots) {
			if err := client.Node(t.Context()).Err; !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %v, want a timeout", err)
			}
		}
	})
	eventually(t, "the plugin has ended", func() bool { return len(pluginSlots) == 0 })
}

func TestNodeName(t *testing.T) {
	node, key := issue(t, "system:node:certified", "")
	admin, _ := issue(t, "admin", "")
	withUser := func(user string) string { return kubeconfigFor("{server: 'https://127.0.0.1:1'}", user) }
	inFile := func(text string) roottest.Files {
		return roottest.Files{kubeletConf: withUser(pemUser), currentPEM: text}
	}
	cases := map[string]struct {
		files          roottest.Files
		explicit, want string
	}{
		"explicit":          {inFile(node), "given", "given"},
		"certificate":       {inFile(node + key), "", "certified"},
		"key first":         {inFile(key + node), "", "certified"},
		"inline":            {roottest.Files{kubeletConf: withUser("{client-certificate-data: " + base64.StdEncoding.EncodeToString([]byte(node)) + "}")}, "", "certified"},
		"not a node's":      {inFile(admin), "", "hostname"},
		"not a certificate": {inFile("text"), "", "hostname"},
		"token":             {roottest.Files{kubeletConf: withUser("{token: t}")}, "", "hostname"},
		"not joined":        {nil, "", "hostname"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			opts := kubeletOptions(t, tc.files)
			opts.NodeName = tc.explicit
			wantEqual(t, tc.want, NodeName(opts))
		})
	}
}
