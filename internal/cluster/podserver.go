package cluster

import (
	"net"
	"os"
	"path/filepath"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// podServer says where a pod reaches the API server. The Service address is dead
// without kube-proxy, as on many a tainted node, so the kubelet's own is preferred.
func podServer(opts Options, accountDir, host, port string) *clientcmdapi.Cluster {
	given := &clientcmdapi.Cluster{Server: "https://" + net.JoinHostPort(host, port), CertificateAuthority: filepath.Join(accountDir, "ca.crt")}
	// The kubelet puts the Service address in both variables; an operator sets only the first.
	if host != os.Getenv("KUBERNETES_PORT_443_TCP_ADDR") {
		return given
	}
	kubelet, err := kubeletSource(opts)
	if err != nil {
		return given
	}
	server, _, err := kubelet.currentContext()
	// The token goes to no server that cannot be verified.
	if err != nil || !strings.HasPrefix(server.Server, "https://") || server.InsecureSkipTLSVerify {
		return given
	}
	if kubelet.inline("certificate-authority", &server.CertificateAuthority, &server.CertificateAuthorityData) != nil || len(server.CertificateAuthorityData) == 0 {
		return given
	}
	return server
}
