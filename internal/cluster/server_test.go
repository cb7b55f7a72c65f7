package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kubemoor/internal/rootfs/roottest"
)

const (
	// patience only bounds a failing test.
	patience    = 20 * time.Second
	kubeletConf = "/etc/kubernetes/kubelet.conf"
	currentPEM  = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	pemUser     = "{client-certificate: " + currentPEM + ", client-key: " + currentPEM + "}"
)

// apiServer is a TLS server on loopback whose every answer the test writes.
type apiServer struct {
	*httptest.Server
	t     *testing.T
	calls chan *call
	// Connections older than the epoch swallow whatever they get.
	epoch, open atomic.Int32
}

// call is a request that waits for its answer.
type call struct {
	path   string
	query  url.Values
	header http.Header
	// serial is the subject serial number of the client certificate.
	serial string
	// ended closes when the request is over, for whichever side's reason.
	ended <-chan struct{}
	steps chan func(http.ResponseWriter)
}

func newAPIServer(t *testing.T) *apiServer { return newAPIServerWith(t, true) }

func newAPIServerWith(t *testing.T, http2 bool) *apiServer {
	s := &apiServer{t: t, calls: make(chan *call, 100)}
	s.Server = httptest.NewUnstartedServer(s)
	s.Listener = trackingListener{s.Listener, s}
	s.EnableHTTP2 = http2
	s.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{path: r.URL.Path, query: r.URL.Query(), header: r.Header, ended: r.Context().Done(), steps: make(chan func(http.ResponseWriter), 100)}
	if r.Method != http.MethodGet {
		s.t.Errorf("the client wrote: %s %s", r.Method, r.URL)
	}
	if certificates := r.TLS.PeerCertificates; len(certificates) > 0 {
		c.serial = certificates[0].Subject.SerialNumber
	}
	s.calls <- c
	for {
		select {
		case step, ok := <-c.steps:
			if !ok {
				return
			}
			step(w)
			w.(http.Flusher).Flush()
		case <-c.ended:
			return
		}
	}
}

func (s *apiServer) next() *call {
	s.t.Helper()
	return receive(s.t, s.calls)
}

// send writes part of a successful answer, and leaves the request open.
func (c *call) send(text string) {
	c.steps <- func(w http.ResponseWriter) { _, _ = io.WriteString(w, text) }
}

func (c *call) end() { close(c.steps) }

func (c *call) reply(code int, body string) {
	c.steps <- func(w http.ResponseWriter) { w.WriteHeader(code) }
	c.send(body)
	c.end()
}

// answer runs ask, replies to the one request that it makes, and returns that.
func (s *apiServer) answer(code int, body string, ask func()) *call {
	s.t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		ask()
	}()
	c := s.next()
	c.reply(code, body)
	receive(s.t, done)
	return c
}

func (s *apiServer) caPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *apiServer) kubeconfig(user string) string {
	return kubeconfigFor(`{server: "`+s.URL+`", certificate-authority: pki/ca.crt}`, user)
}

func kubeconfigFor(cluster, user string) string {
	return "apiVersion: v1\nkind: Config\ncurrent-context: c\n" +
		"contexts: [{name: c, context: {cluster: k, user: u}}]\n" +
		"clusters: [{name: k, cluster: " + cluster + "}]\n" +
		"users: [{name: u, user: " + user + "}]\n"
}

// joined returns the files of a node called worker, laid out as by kubeadm.
func (s *apiServer) joined() roottest.Files {
	certificate, key := issue(s.t, "system:node:worker", "first")
	return roottest.Files{
		kubeletConf:                      s.kubeconfig(pemUser),
		"/etc/kubernetes/pki/ca.crt":     s.caPEM(),
		currentPEM:                       "-> /var/lib/kubelet/pki/first.pem",
		"/var/lib/kubelet/pki/first.pem": certificate + key,
	}
}

func kubeletOptions(t *testing.T, files ...roottest.Files) Options {
	return Options{Root: roottest.New(t, files...), KubeletKubeconfig: kubeletConf, FallbackNodeName: "hostname"}
}

func issue(t *testing.T, commonName, serial string) (certificatePEM, keyPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName, SerialNumber: serial}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyBytes, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes}))
}

func nodeJSON(version, providerID string) string {
	return fmt.Sprintf(`{"metadata": {"name": "worker", "resourceVersion": %q}, "spec": {"providerID": %q},
		"status": {"conditions": [{"type": "Ready", "status": "True", "message": "heartbeat %[1]s"}]}}`, version, providerID)
}

func listJSON(kind, version string, items ...string) string {
	return fmt.Sprintf(`{"kind": %q, "metadata": {"resourceVersion": %q}, "items": [%s]}`, kind, version, strings.Join(items, ","))
}

func statusJSON(code int, reason string) string {
	return fmt.Sprintf(`{"kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": "because"}`, code, reason)
}

func eventJSON(change, object string) string {
	return fmt.Sprintf(`{"type": %q, "object": %s}`+"\n", change, object)
}

type trackingListener struct {
	net.Listener
	server *apiServer
}

func (l trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.server.open.Add(1)
	return &trackedConn{Conn: conn, server: l.server, epoch: l.server.epoch.Load()}, nil
}

type trackedConn struct {
	net.Conn
	server *apiServer
	epoch  int32
	closed atomic.Bool
}

func (c *trackedConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || c.epoch == c.server.epoch.Load() {
			return n, err
		}
	}
}

func (c *trackedConn) Close() error {
	if !c.closed.Swap(true) {
		c.server.open.Add(-1)
	}
	return c.Conn.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, channel <-chan T) T {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still not true: %s", what)
		}
	}
}
