package cluster

import (
	"context"
	"fmt"
)

type daemonSetObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Template podObject `json:"template"`
	} `json:"spec"`
}

// SystemDaemonSets lists the DaemonSets in kube-system, each as the pod that it would make.
func (c *Client) SystemDaemonSets(ctx context.Context) ([]Pod, error) {
	const path = "/apis/apps/v1/namespaces/kube-system/daemonsets"
	pods, _, err := listPages(ctx, c, "DaemonSetList", path, fromCache(), func(o daemonSetObject) Pod {
		pod := o.Spec.Template.pod()
		pod.Namespace, pod.Name = o.Metadata.Namespace, o.Metadata.Name
		return pod
	})
	if err != nil {
		return nil, fmt.Errorf("list the DaemonSets in kube-system: %w", err)
	}
	return pods, nil
}
