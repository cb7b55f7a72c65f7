apiVersion: kubeadm.k8s.io/v1alpha3
kind: InitConfiguration
apiEndpoint:
  advertiseAddress: 192.0.2.10
nodeRegistration:
  kubeletExtraArgs:
    cloud-provider: openstack
    cloud-config: /etc/kubernetes/cloud.conf
---
apiVersion: kubeadm.k8s.io/v1alpha3
kind: ClusterConfiguration
kubernetesVersion: v1.12.3
apiServerExtraArgs: &flags
  cloud-provider: openstack
  cloud-config: /etc/kubernetes/cloud.conf
controllerManagerExtraArgs:
  <<: *flags
  feature-gates: CSIMigrationOpenStackComplete=false,RotateKubeletServerCertificate=true
