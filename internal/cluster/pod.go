package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"kubemoor/internal/model/catalog"
)

// podsPerPage keeps a page to a few megabytes of JSON.
const podsPerPage = "250"

// Pod is the part of a pod that shows what it is and whether it runs.
type Pod struct {
	Namespace, Name, NodeName string
	Labels                    map[string]string
	Created                   time.Time
	// Running is false during a crash loop, although the phase stays Running.
	Running bool
	// Started is when its newest container started.
	Started time.Time
	// Ended is set if it will never run again.
	Ended bool
	// Failure is how a container last failed, even if it runs again by now.
	Failure  string
	Restarts int
	// Unschedulable is the scheduler's reason for giving it no node.
	Unschedulable string
	Tolerations   []Toleration
	// Flags holds those that bear on the cloud. The others may hold secrets.
	Flags map[string]string
}

// Toleration is one of a pod's tolerations.
type Toleration struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Value    string `json:"value"`
	Effect   string `json:"effect"`
}

// Tolerates reports whether a taint lets the pod onto a node.
func (p Pod) Tolerates(taint Taint) bool {
	return taint.Effect == "PreferNoSchedule" || slices.ContainsFunc(p.Tolerations, func(t Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == "Exists" || t.Value == taint.Value)
	})
}

type podSpec struct {
	NodeName    string       `json:"nodeName"`
	Tolerations []Toleration `json:"tolerations"`
	Containers  []struct {
		Command []string `json:"command"`
		Args    []string `json:"args"`
	} `json:"containers"`
}

type containerState struct {
	Waiting *struct {
		Reason string `json:"reason"`
	} `json:"waiting"`
	Running struct {
		Started time.Time `json:"startedAt"`
	} `json:"running"`
	Terminated struct {
		ExitCode int `json:"exitCode"`
	} `json:"terminated"`
}

type containerStatus struct {
	State    containerState `json:"state"`
	Last     containerState `json:"lastState"`
	Restarts int            `json:"restartCount"`
}

// failure prefers the exit code, which stays the same all round a crash loop.
func (s containerStatus) failure() string {
	if code := cmp.Or(s.State.Terminated.ExitCode, s.Last.Terminated.ExitCode); code != 0 {
		return fmt.Sprintf("exit code %d", code)
	}
	if s.State.Waiting == nil || s.State.Waiting.Reason == "ContainerCreating" || s.State.Waiting.Reason == "PodInitializing" {
		return ""
	}
	return strings.Replace(s.State.Waiting.Reason, "ErrImagePull", "ImagePullBackOff", 1)
}

type podObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     podSpec    `json:"spec"`
	Status   struct {
		Phase      string            `json:"phase"`
		Init       []containerStatus `json:"initContainerStatuses"`
		Containers []containerStatus `json:"containerStatuses"`
		Conditions []Condition       `json:"conditions"`
	} `json:"status"`
}

// SystemPods lists the pods in kube-system. A kubelet may not.
func (c *Client) SystemPods(ctx context.Context) ([]Pod, error) {
	// Not fromCache: most versions then ignore the limit.
	return c.listPods(ctx, "/api/v1/namespaces/kube-system/pods", "in kube-system", url.Values{"limit": {podsPerPage}})
}

// AllPods lists the pods of every namespace, which is slow in a large cluster.
func (c *Client) AllPods(ctx context.Context) ([]Pod, error) {
	return c.listPods(ctx, "/api/v1/pods", "in all namespaces", url.Values{"limit": {podsPerPage}})
}

// PodsOnNode lists this node's pods in every namespace, which a kubelet may do.
func (c *Client) PodsOnNode(ctx context.Context) ([]Pod, error) {
	if c.nodeName == "" {
		return nil, errNoNodeName // the selector would pick the unscheduled pods
	}
	return c.listPods(ctx, "/api/v1/pods", fmt.Sprintf("on Node %q", c.nodeName), fromCacheWhere("spec.nodeName", c.nodeName))
}

func (c *Client) listPods(ctx context.Context, path, where string, query url.Values) ([]Pod, error) {
	pods, _, err := listPages(ctx, c, "PodList", path, query, podObject.pod)
	if err != nil {
		return nil, fmt.Errorf("list the pods %s: %w", where, err)
	}
	return pods, nil
}

func (o podObject) pod() Pod {
	pod := Pod{
		Namespace: o.Metadata.Namespace, Name: o.Metadata.Name, Labels: o.Metadata.Labels, Created: o.Metadata.Created,
		NodeName: o.Spec.NodeName, Tolerations: o.Spec.Tolerations, Flags: o.Spec.flags(),
		Running: o.Status.Phase == "Running", Ended: o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed",
	}
	for _, container := range slices.Concat(o.Status.Containers, o.Status.Init) {
		if container.State.Waiting != nil || container.State.Terminated.ExitCode != 0 {
			pod.Running = false
		}
		if started := container.State.Running.Started; started.After(pod.Started) {
			pod.Started = started
		}
		pod.Failure, pod.Restarts = cmp.Or(pod.Failure, container.failure()), max(pod.Restarts, container.Restarts)
	}
	for _, condition := range o.Status.Conditions {
		if condition.Reason == "Unschedulable" {
			pod.Unschedulable = cmp.Or(condition.Message, condition.Reason)
		}
	}
	return pod
}

func (s podSpec) flags() map[string]string {
	var flags map[string]string
	for _, container := range s.Containers {
		words := slices.Concat(container.Command, container.Args)
		for i, word := range words {
			name, value, hasValue := strings.Cut(strings.TrimPrefix(word, "--"), "=")
			matters := catalog.IsCloudFlag(name) || name == "controllers" || name == "leader-elect" || name == "feature-gates"
			if !matters || !strings.HasPrefix(word, "--") {
				continue
			}
			if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
			if flags == nil {
				flags = map[string]string{}
			}
			flags[name] = value
		}
	}
	return flags
}
