package cluster

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// preparePlugin checks that a kubeconfig's credential plugin, if any, can be run.
func (s source) preparePlugin(plugin *clientcmdapi.ExecConfig) error {
	if plugin == nil {
		return nil
	}
	if s.root != nil && s.root.Dir() != "/" {
		return fmt.Errorf("the credential plugin %q can run only on the node itself, not under the root %q: give a kubeconfig or a service account",
			plugin.Command, s.root.Dir())
	}
	if strings.Contains(plugin.Command, "/") {
		command, err := filepath.Abs(s.locate(plugin.Command))
		if err != nil {
			return err
		}
		plugin.Command = command
	}
	if _, err := exec.LookPath(plugin.Command); err != nil {
		return fmt.Errorf("find the credential plugin: %w", err)
	}
	plugin.StdinUnavailable = true
	return nil
}

// pluginSlots bounds the requests that a hung plugin can hold on to. It is
// global because client-go shares a plugin between all transports.
var pluginSlots = make(chan struct{}, 4)

// pluginGuard makes up for two habits of client-go: it waits for a credential
// plugin without any deadline, and its errors may quote the plugin's output.
type pluginGuard struct {
	command string
	next    http.RoundTripper
}

func (g pluginGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	type outcome struct {
		resp *http.Response
		err  error
	}
	ctx := req.Context()
	select {
	case pluginSlots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	done := make(chan outcome)
	go func() {
		defer func() { <-pluginSlots }()
		// The plugin's transport writes to the request, perhaps after we return.
		resp, err := g.next.RoundTrip(req.Clone(ctx))
		select {
		case done <- outcome{resp, err}:
		case <-ctx.Done():
			if err == nil {
				_ = resp.Body.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case got := <-done:
		if got.err != nil && !isNetworkError(got.err) {
			return nil, fmt.Errorf("the credential plugin %q gave no usable credentials; run it by hand to see why", g.command)
		}
		return got.resp, got.err
	}
}
