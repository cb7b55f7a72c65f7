package cluster

import (
	"net"
	"path/filepath"
	"testing"

	"kubemoor/internal/rootfs/roottest"
)

func TestPodPrefersTheKubeletsAddress(t *testing.T) {
	kubelets, service := newAPIServer(t), newAPIServer(t)
	host, port, err := net.SplitHostPort(service.Listener.Addr().String())
	must(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	account := roottest.New(t, roottest.Files{"/pod/token": "pod", "/pod/ca.crt": service.caPEM()})

	for _, c := range []struct {
		name, serviceHost string
		files             roottest.Files
		want              *apiServer
	}{
		{"no address is set", host, nil, kubelets},
		{"an address is set", "192.0.2.1", nil, service},
		{"the kubelet has no kubeconfig", host, roottest.Files{kubeletConf: ""}, service},
		{"its kubeconfig is broken", host, roottest.Files{kubeletConf: "{"}, service},
		{"its CA is empty", host, roottest.Files{"/etc/kubernetes/pki/ca.crt": ""}, service},
		{"it does not verify", host, roottest.Files{kubeletConf: kubeconfigFor(`{server: "`+kubelets.URL+`", insecure-skip-tls-verify: true}`, "{}")}, service},
	} {
		t.Log(c.name)
		t.Setenv("KUBERNETES_PORT_443_TCP_ADDR", c.serviceHost)
		opts := kubeletOptions(t, kubelets.joined(), c.files)
		opts.InCluster, opts.serviceAccountDir = true, filepath.Join(account.Dir(), "pod")
		request := c.want.probe(newClient(t, opts))
		wantEqual(t, []string{"Bearer pod", ""}, []string{request.header.Get("Authorization"), request.serial})
	}
}
