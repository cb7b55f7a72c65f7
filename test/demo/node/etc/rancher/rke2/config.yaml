# Bare metal, set up by a role whose default provider name is "external".
token: demo-token
disable-cloud-controller: true
cloud-provider-name: external
kubelet-arg:
  - max-pods=200
