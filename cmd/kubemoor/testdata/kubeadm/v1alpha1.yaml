# The whole cluster.
apiVersion: kubeadm.k8s.io/v1alpha1
kind: MasterConfiguration
api:
  advertiseAddress: 192.0.2.10 # the first master
  bindPort: 6443
  controlPlaneEndpoint: api.example.test
kubernetesVersion: v1.10.5
# The CCM runs as an add-on.
cloudProvider: external
nodeName: master-0
authorizationModes: [Node, RBAC]
token: abcdef.0123456789abcdef
tokenTTL: 0s
noTaintMaster: true
privilegedPods: true
etcd:
  endpoints:
    - http://192.0.2.20:2379
  dataDir: ""
networking:
  podSubnet: "10.244.0.0/16"

apiServerCertSANs: [api.example.test]
apiServerExtraArgs:
  # Keep a month.
  audit-log-maxage: 30 # days
apiServerExtraVolumes:
  - {name: audit, hostPath: /var/log/audit, mountPath: /var/log/audit, writable: true}
schedulerExtraArgs: {v: "2"}
kubeProxy:
  config:
    mode: iptables
featureGates:
  CoreDNS: true
# The end.
