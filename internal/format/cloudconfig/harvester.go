package cloudconfig

import (
	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kubemoor/internal/rootfs"
)

const regenerateKubeconfig = "Generate the cloud config again in Harvester."

// checkHarvester checks a kubeconfig. clientcmd's own validation would open
// files outside the node's root, so only its parser is used.
func (c *checker) checkHarvester(f file) {
	top, ok := c.parseYAML(f)
	if !ok {
		return
	}
	config, err := clientcmd.Load(f.data)
	if err != nil {
		c.invalid(failure, f.whole(), "the file is not a kubeconfig: its kind is wrong, a value has the wrong type, a name is used twice, or a -data value is not base64",
			regenerateKubeconfig)
		return
	}
	context := config.Contexts[config.CurrentContext]
	if context == nil {
		at := f.whole()
		if node := child(top, "current-context"); node != nil {
			at.Line = node.Line
		}
		c.invalid(failure, at, "current-context does not name one of the file's contexts", regenerateKubeconfig)
		return
	}
	contextAt := namedItem(f, top, "contexts", config.CurrentContext)
	if context.Namespace == "" {
		c.invalid(warning, contextAt, "the current context has no namespace, so the provider looks for the VMs in default", "Set the namespace that holds the VMs.")
	}
	if cluster := config.Clusters[context.Cluster]; cluster == nil || cluster.Server == "" {
		c.invalid(failure, contextAt, "the current context leads to no cluster with a server", regenerateKubeconfig)
	} else {
		c.checkKubeconfigCluster(cluster, namedItem(f, top, "clusters", context.Cluster))
	}
	if user := config.AuthInfos[context.AuthInfo]; user == nil || !hasCredentials(user) {
		c.invalid(failure, contextAt, "the current context leads to no user with credentials", regenerateKubeconfig)
	} else {
		c.checkKubeconfigUser(user, namedItem(f, top, "users", context.AuthInfo))
	}
}

func namedItem(f file, top *yaml.Node, listKey, name string) rootfs.Place {
	if items := child(top, listKey); items != nil {
		for _, item := range items.Content {
			if node := child(item, "name"); node != nil && node.Value == name {
				return f.line(item.Line)
			}
		}
	}
	return f.whole()
}

func (c *checker) checkKubeconfigCluster(cluster *clientcmdapi.Cluster, at rootfs.Place) {
	hasFile, hasData := cluster.CertificateAuthority != "", len(cluster.CertificateAuthorityData) > 0
	switch {
	case hasFile && hasData:
		c.invalid(failure, at, "the cluster has both certificate-authority and certificate-authority-data", "Keep one of the two.")
	case cluster.InsecureSkipTLSVerify && (hasFile || hasData):
		c.invalid(failure, at, "the cluster has both a CA and insecure-skip-tls-verify", "Remove insecure-skip-tls-verify.")
	case hasData:
		c.checkCA(cluster.CertificateAuthorityData, caUse{at: at, name: "certificate-authority-data"})
	default:
		c.checkCAFile(setting{key: "certificate-authority", value: cluster.CertificateAuthority, at: at}, caUse{})
	}
}

func hasCredentials(user *clientcmdapi.AuthInfo) bool {
	return user.Token != "" || user.TokenFile != "" || user.Username != "" || user.Exec != nil || user.AuthProvider != nil ||
		user.ClientCertificate != "" || len(user.ClientCertificateData) > 0
}

func (c *checker) checkKubeconfigUser(user *clientcmdapi.AuthInfo, at rootfs.Place) {
	if user.Token == "" {
		c.openNamed(setting{key: "tokenFile", value: user.TokenFile, at: at})
	}
	if user.ClientCertificate == "" && len(user.ClientCertificateData) == 0 {
		return
	}
	load := func(s setting, inline []byte) ([]byte, bool) {
		if !s.isSet() {
			return inline, true
		}
		f, ok := c.openNamed(s)
		return f.data, ok
	}
	cert := setting{key: "client-certificate", value: user.ClientCertificate, at: at}
	key := setting{key: "client-key", value: user.ClientKey, at: at}
	certPEM, hasCert := load(cert, user.ClientCertificateData)
	keyPEM, hasKey := load(key, user.ClientKeyData)
	if hasCert && hasKey {
		c.checkKeyPair(cert, key, certPEM, keyPEM)
	}
}
