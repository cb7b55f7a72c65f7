{{- $agent := list . "agent" }}
{{ include "kubemoor.account" $agent }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kubemoor.metadata" $agent | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
{{- $roles := dict "survey" "kube-system" "events" "default" }}
{{- if include "kubemoor.enforcing" . }}{{ $_ := set $roles "rollout" .Release.Namespace }}{{ end }}
{{- range $role, $namespace := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubemoor.metadata" (list $ $role) | nindent 2 }}
  namespace: {{ quote $namespace }}
rules:
  {{- if eq $role "survey" }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config], verbs: [get]}
  {{- else if eq $role "events" }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- else }}
  # RBAC cannot limit create by name; the admission policy does.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kubemoor-rollout], verbs: [get, update]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kubemoor.metadata" (list $ $role) | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "kubemoor.fullname" $ }}-{{ $role }}}
subjects:
  - {{ include "kubemoor.subject" $agent }}
{{- end }}
