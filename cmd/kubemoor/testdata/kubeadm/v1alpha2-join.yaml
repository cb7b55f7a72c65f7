apiVersion: kubeadm.k8s.io/v1alpha2
kind: NodeConfiguration
token: abcdef.0123456789abcdef
discoveryTokenAPIServers: ["192.0.2.10:6443"]
discoveryTokenUnsafeSkipCAVerification: true
discoveryTimeout: 5m0s
clusterName: kubernetes
nodeRegistration:
  kubeletExtraArgs:
    cloud-provider: external
