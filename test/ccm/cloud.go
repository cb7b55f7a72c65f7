package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"
)

// cloud is a provider in which every node is a running machine with one
// address. It offers instances and nothing else.
type cloud struct {
	address string
}

func (cloud) Initialize(cloudprovider.ControllerClientBuilder, <-chan struct{}) {}

func (cloud) ProviderName() string                             { return "test" }
func (cloud) HasClusterID() bool                               { return true }
func (c cloud) InstancesV2() (cloudprovider.InstancesV2, bool) { return c, true }
func (cloud) Instances() (cloudprovider.Instances, bool)       { return nil, false }
func (cloud) LoadBalancer() (cloudprovider.LoadBalancer, bool) { return nil, false }
func (cloud) Zones() (cloudprovider.Zones, bool)               { return nil, false }
func (cloud) Clusters() (cloudprovider.Clusters, bool)         { return nil, false }
func (cloud) Routes() (cloudprovider.Routes, bool)             { return nil, false }

func (cloud) InstanceExists(context.Context, *corev1.Node) (bool, error)   { return true, nil }
func (cloud) InstanceShutdown(context.Context, *corev1.Node) (bool, error) { return false, nil }

func (c cloud) InstanceMetadata(_ context.Context, node *corev1.Node) (*cloudprovider.InstanceMetadata, error) {
	return &cloudprovider.InstanceMetadata{
		ProviderID:   c.ProviderName() + "://" + node.Name,
		InstanceType: "test-machine",
		Region:       "test-region",
		Zone:         "test-zone",
		NodeAddresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: c.address},
			{Type: corev1.NodeHostName, Address: node.Name},
		},
	}, nil
}
