package cluster

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/rootfs"
)

// credentials is a kubeconfig with every file that it names read in, so that
// client-go never opens a path, which it would do outside the root.
type credentials struct {
	config *rest.Config
	// digest changes when the kubeconfig or any of those files does.
	digest digest
}

func (s source) credentials() (credentials, error) {
	cluster, user, err := s.currentContext()
	if err != nil {
		return credentials{}, err
	}
	if err := s.inlineFiles(cluster, user); err != nil {
		return credentials{}, err
	}
	if err := s.preparePlugin(user.Exec); err != nil {
		return credentials{}, err
	}
	if cluster.ProxyURL != "" && !isProxyURL(cluster.ProxyURL) {
		// client-go would quote the URL with its password.
		return credentials{}, errors.New("proxy-url is not an http, https or socks5 URL")
	}
	const name = "current"
	config, err := clientcmd.NewNonInteractiveClientConfig(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
	}, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return credentials{}, err
	}
	parts := [][]byte{s.text, config.CAData, config.CertData, config.KeyData, []byte(config.BearerToken)}
	return credentials{config: config, digest: sha256.Sum256(bytes.Join(parts, []byte{0}))}, nil
}

// lastParsed spares a parse for each request, and several in each pass.
var lastParsed atomic.Pointer[parsed]

type parsed struct {
	digest digest
	config *clientcmdapi.Config
}

// parse returns a config that is shared, and must not be modified.
func (s source) parse() (*clientcmdapi.Config, error) {
	if last := lastParsed.Load(); last != nil && last.digest == s.digest() {
		return last.config, nil
	}
	if err := yamlfile.ExceedsLimits(s.path, s.text); err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(s.text)
	if err != nil {
		// The parser's messages quote the text, which holds secrets.
		if line := regexp.MustCompile(`yaml: (line \d+):`).FindStringSubmatch(err.Error()); line != nil {
			return nil, fmt.Errorf("invalid YAML near %s", line[1])
		}
		return nil, errors.New("not a kubeconfig: a field has the wrong type or encoding")
	}
	lastParsed.Store(&parsed{s.digest(), config})
	return config, nil
}

func (s source) currentContext() (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	config, err := s.parse()
	if err != nil {
		return nil, nil, err
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return nil, nil, errors.New("current-context names no context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || cluster.Server == "" {
		return nil, nil, errors.New("the current context names no cluster with a server")
	}
	if user == nil {
		user = clientcmdapi.NewAuthInfo() // as for kubectl proxy
	}
	return cluster.DeepCopy(), user.DeepCopy(), nil
}

func (s source) inlineFiles(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	if err := s.inline("certificate-authority", &cluster.CertificateAuthority, &cluster.CertificateAuthorityData); err != nil {
		return err
	}
	if err := s.inline("client-certificate", &user.ClientCertificate, &user.ClientCertificateData); err != nil {
		if s.root != nil && rootfs.IsAbsent(err) {
			// A joining kubelet writes its kubeconfig before it has a certificate.
			return fmt.Errorf("%w: %w", ErrNoCredentials, err)
		}
		return err
	}
	if err := s.inline("client-key", &user.ClientKey, &user.ClientKeyData); err != nil {
		return err
	}
	var token []byte
	if err := s.inline("tokenFile", &user.TokenFile, &token); err != nil {
		return err
	}
	if token != nil {
		user.Token = string(bytes.TrimSpace(token))
	}
	return nil
}

// inline replaces a path with the content of its file, unless data is set.
func (s source) inline(field string, path *string, data *[]byte) error {
	name := *path
	*path = ""
	if name == "" || len(*data) > 0 {
		return nil
	}
	// Errors quote the path, so it must not be a key pasted into the wrong field.
	if looksLikeSecret(name) {
		return fmt.Errorf("%s must name a file, but holds the data itself", field)
	}
	content, err := s.read(s.locate(name))
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return fmt.Errorf("%s: %q is empty", field, s.locate(name))
	}
	*data = content
	return nil
}

// looksLikeSecret recognises the start of PEM, of PEM in base64, and of a JWT.
func looksLikeSecret(text string) bool {
	return slices.ContainsFunc([]string{"-----BEGIN", "LS0tLS1", "eyJ"}, func(prefix string) bool {
		return strings.HasPrefix(text, prefix)
	})
}

func isProxyURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && slices.Contains([]string{"http", "https", "socks5"}, parsed.Scheme)
}
