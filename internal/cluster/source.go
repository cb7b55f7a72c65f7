package cluster

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kubemoor/internal/rootfs"
)

const podServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// source is a kubeconfig, and the filesystem that the paths in it refer to.
type source struct {
	path string
	text []byte
	// root is nil for this process's own filesystem.
	root *rootfs.Root
}

type digest [sha256.Size]byte

// findSource picks the credentials in the order that Options gives.
func findSource(opts Options) (source, error) {
	if opts.Kubeconfig != "" {
		return readSource(nil, opts.Kubeconfig)
	}
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if opts.InCluster && host != "" && port != "" {
		dir := cmp.Or(opts.serviceAccountDir, podServiceAccountDir)
		if _, err := os.Stat(filepath.Join(dir, "token")); !rootfs.IsAbsent(err) {
			return serviceAccountSource(dir, podServer(opts, dir, host, port))
		}
	}
	return kubeletSource(opts)
}

func kubeletSource(opts Options) (source, error) {
	if opts.Root == nil || opts.KubeletKubeconfig == "" {
		return source{}, ErrNoCredentials
	}
	src, err := readSource(opts.Root, opts.KubeletKubeconfig)
	if rootfs.IsAbsent(err) || err == nil && len(bytes.TrimSpace(src.text)) == 0 {
		return source{}, fmt.Errorf("%w: the kubelet has not written %q", ErrNoCredentials, opts.KubeletKubeconfig)
	}
	return src, err
}

// serviceAccountSource words a service account as a kubeconfig, so that there
// is one way to load and renew credentials.
func serviceAccountSource(dir string, server *clientcmdapi.Cluster) (source, error) {
	const name = "pod"
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: filepath.Join(dir, "token")}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	return source{path: dir, text: text}, err
}

func readSource(root *rootfs.Root, path string) (source, error) {
	src := source{path: path, root: root}
	var err error
	if src.text, err = src.read(path); err != nil {
		return source{}, fmt.Errorf("load kubeconfig: %w", err)
	}
	return src, nil
}

func (s source) digest() digest { return sha256.Sum256(s.text) }

// locate resolves a path that the kubeconfig names.
func (s source) locate(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.path), name)
}

func (s source) read(path string) ([]byte, error) {
	if s.root != nil {
		return s.root.View().ReadFile(path)
	}
	return rootfs.ReadOwnFile(path)
}
