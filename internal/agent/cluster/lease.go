package cluster

import (
	"context"
	"fmt"
	"time"
)

// Lease is a leader election lock.
type Lease struct {
	Name, Holder string
	// Renewed is by the holder's clock, and zero if the Lease was never held.
	Renewed  time.Time
	Duration time.Duration
}

type leaseObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Holder  string    `json:"holderIdentity"`
		Renewed time.Time `json:"renewTime"`
		Seconds int32     `json:"leaseDurationSeconds"`
	} `json:"spec"`
}

// Leases lists the Leases in kube-system. A kubelet may not.
func (c *Client) Leases(ctx context.Context) ([]Lease, error) {
	const path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	objects, err := get[list[leaseObject]](ctx, c, "LeaseList", path, fromCache())
	if err != nil {
		return nil, fmt.Errorf("list the Leases in kube-system: %w", err)
	}
	var leases []Lease
	for _, object := range objects.Items {
		leases = append(leases, Lease{
			Name:     object.Metadata.Name,
			Holder:   object.Spec.Holder,
			Renewed:  object.Spec.Renewed,
			Duration: time.Duration(object.Spec.Seconds) * time.Second,
		})
	}
	return leases, nil
}
