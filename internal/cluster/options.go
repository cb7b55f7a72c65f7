// Package cluster talks to the Kubernetes API server.
//
// client-go supplies kubeconfig handling, TLS and authentication. Objects are
// decoded into small structs of our own, because linking k8s.io/api costs every
// node memory and every command start-up time.
package cluster

import (
	"errors"

	"kubemoor/internal/rootfs"
)

// ErrNoCredentials means that the node has not joined a cluster yet.
var ErrNoCredentials = errors.New("no cluster credentials yet")

// Options says where to find credentials, and which Node is this one.
type Options struct {
	Root *rootfs.Root
	// Kubeconfig is the operator's own, as a path of this process. It wins.
	Kubeconfig string
	// InCluster allows the pod's service account, if any, as second choice.
	InCluster bool
	// KubeletKubeconfig is the last choice. It and every path in it lie in Root.
	// Its credential plugin, if any, is run only if Root is "/".
	KubeletKubeconfig string
	// NodeName wins over the name in the kubelet's client certificate.
	NodeName string
	// FallbackNodeName is used if that certificate does not tell.
	FallbackNodeName string
	UserAgent        string

	// serviceAccountDir replaces the folder that Kubernetes mounts in a pod.
	serviceAccountDir string
}
