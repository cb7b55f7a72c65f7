apiVersion: v2
name: kubemoor
description: Keeps every node's cloud-provider settings right, and says why a node is stuck uninitialised
type: application
version: 0.1.0
# The tag that make image gives the image.
appVersion: dev
kubeVersion: ">=1.21.0-0"
keywords: [cloud-provider, cloud-controller-manager, kubelet, rke2, k3s]
