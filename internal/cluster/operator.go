package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// ConnectAsOperator finds the cluster as kubectl does, or else through the pod's
// service account. Such a client has no Node of its own.
func ConnectAsOperator(loader clientcmd.ClientConfig, userAgent string) (*Client, error) {
	silenceKlog()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		// The parser's messages quote the text, which holds secrets.
		if file := regexp.MustCompile(`error loading config file (".*?"): (yaml: (line \d+))?`).FindStringSubmatch(err.Error()); file != nil {
			return nil, fmt.Errorf("load kubeconfig %s: %s is unreadable or invalid", file[1], cmp.Or(file[3], "it"))
		}
		return nil, fmt.Errorf("load kubeconfig: %w", err)
	}
	config.UserAgent = userAgent
	limits := defaultTiming
	// A credential plugin may wait for someone to log in.
	limits.request, limits.pagedList = cmp.Or(config.Timeout, time.Minute), 5*time.Minute
	server, err := newEndpoint(config, limits)
	if err != nil {
		return nil, fmt.Errorf("load credentials: %w", err)
	}
	return &Client{timing: limits, current: server, fixed: true}, nil
}
