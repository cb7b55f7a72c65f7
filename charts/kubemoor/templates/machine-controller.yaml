{{- if .Values.machineController.enabled }}
{{- $keeper := list . "bindings" }}
{{- $own := .Values.machineController }}
{{- $providers := list "aws" "azure" "digitalocean" "equinix-metal" "gce" "hetzner" "openstack" "vsphere" }}
{{- if not (has .Values.provider $providers) }}
{{- fail (printf "machineController.enabled needs provider to be one of %s" (join ", " $providers)) }}
{{- end }}
{{- /* A rule with no resourceNames would cover every Deployment. */}}
{{- if not $own.deployments }}
{{- fail "machineController.deployments must name at least one Deployment" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubemoor.metadata" $keeper | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: 1
  # An old and a new pod with different settings would undo each other's patches.
  strategy: {type: Recreate}
  selector:
    {{- include "kubemoor.selector" $keeper | nindent 4 }}
  template:
    metadata:
      labels:
        {{- (include "kubemoor.selector" $keeper | fromYaml).matchLabels | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "kubemoor.fullname" . }}-bindings
      dnsPolicy: Default
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # Until machine-controller has its credentials there may be no worker.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: bindings
          image: {{ include "kubemoor.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - keep-bindings
            - {{ print "--provider=" .Values.provider | quote }}
            - {{ print "--namespace=" $own.namespace | quote }}
            - {{ print "--deployments=" (join "," $own.deployments) | quote }}
            - {{ print "--credentials-secret=" $own.credentialsSecret | quote }}
            {{- with $own.caConfigMap }}
            - {{ print "--ca-configmap=" . | quote }}
            {{- end }}
          {{- with include "kubemoor.apiServerEnv" . }}
          env:
            {{- . | nindent 12 }}
          {{- end }}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubemoor.metadata" $keeper | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubemoor.metadata" $keeper | nindent 2 }}
  namespace: {{ $own.namespace | quote }}
rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: {{ toJson $own.deployments }}, verbs: [watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kubemoor.metadata" $keeper | nindent 2 }}
  namespace: {{ $own.namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "kubemoor.fullname" . }}-bindings}
subjects:
  - {{ include "kubemoor.subject" $keeper }}
{{- end }}
