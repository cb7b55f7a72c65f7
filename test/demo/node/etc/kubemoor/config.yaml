apiVersion: kubemoor.io/v1
kind: NodeCloudConfig
provider: none
nodeIP: 192.0.2.10
