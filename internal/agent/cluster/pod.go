package cluster

import (
	"context"
	"fmt"
	"net/url"
)

// podsPerPage keeps a page to a few megabytes of JSON.
const podsPerPage = "250"

// Pod is the part of a pod that shows what it is and whether it runs.
type Pod struct {
	Namespace, Name, NodeName string
	Labels                    map[string]string
	// Running is false during a crash loop, although the phase stays Running.
	Running bool
}

type podObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Phase      string `json:"phase"`
		Containers []struct {
			State struct {
				Waiting    *struct{} `json:"waiting"`
				Terminated struct {
					ExitCode int `json:"exitCode"`
				} `json:"terminated"`
			} `json:"state"`
		} `json:"containerStatuses"`
	} `json:"status"`
}

// SystemPods lists the pods in kube-system. A kubelet may not.
func (c *Client) SystemPods(ctx context.Context) ([]Pod, error) {
	// Not fromCache: most versions then ignore the limit.
	pods, err := c.listPods(ctx, "/api/v1/namespaces/kube-system/pods", url.Values{"limit": {podsPerPage}})
	if err != nil {
		return nil, fmt.Errorf("list the pods in kube-system: %w", err)
	}
	return pods, nil
}

// PodsOnNode lists this node's pods in every namespace, which a kubelet may do.
func (c *Client) PodsOnNode(ctx context.Context) ([]Pod, error) {
	if c.nodeName == "" {
		return nil, errNoNodeName // the selector would pick the unscheduled pods
	}
	pods, err := c.listPods(ctx, "/api/v1/pods", fromCacheWhere("spec.nodeName", c.nodeName))
	if err != nil {
		return nil, fmt.Errorf("list the pods on Node %q: %w", c.nodeName, err)
	}
	return pods, nil
}

func (c *Client) listPods(ctx context.Context, path string, query url.Values) ([]Pod, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timing.pagedList, timeoutError(c.timing.pagedList))
	defer cancel()
	var pods []Pod
	for {
		page, err := get[list[podObject]](ctx, c, "PodList", path, query)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Items {
			pods = append(pods, object.pod())
		}
		if page.Metadata.Continue == "" {
			return pods, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func (o podObject) pod() Pod {
	running := o.Status.Phase == "Running"
	for _, container := range o.Status.Containers {
		if container.State.Waiting != nil || container.State.Terminated.ExitCode != 0 {
			running = false
		}
	}
	return Pod{
		Namespace: o.Metadata.Namespace,
		Name:      o.Metadata.Name,
		NodeName:  o.Spec.NodeName,
		Labels:    o.Metadata.Labels,
		Running:   running,
	}
}
