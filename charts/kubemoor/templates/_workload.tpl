{{/* What the agent and the reporter share. Each takes (list $ COMPONENT). */}}

{{- define "kubemoor.selector" -}}
matchLabels:
  {{- include "kubemoor.selectorLabels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* No chart version and no checksum of the intent: neither should restart a pod. */}}
{{- define "kubemoor.podMetadata" -}}
{{- $own := get (first .).Values (last .) -}}
{{- $scrape := dict -}}
{{- if not (first .).Values.podMonitor.enabled -}}
{{- $scrape = dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString $own.port) -}}
{{- end -}}
labels:
  {{- merge (include "kubemoor.selector" . | fromYaml).matchLabels $own.podLabels | toYaml | nindent 2 }}
{{- with merge dict $own.podAnnotations $scrape }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "kubemoor.podSpec" -}}
{{- $root := first . -}}
{{- $own := get $root.Values (last .) -}}
serviceAccountName: {{ include "kubemoor.fullname" $root }}-{{ last . }}
dnsPolicy: Default
enableServiceLinks: false
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") $own.nodeSelector | toYaml | nindent 2 }}
{{- range $key, $value := merge (pick $own "priorityClassName" "affinity" "tolerations") (pick $root.Values "imagePullSecrets") }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kubemoor.container" -}}
{{- $root := first . -}}
{{- $own := get $root.Values (last .) -}}
image: {{ include "kubemoor.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
ports:
  - {name: metrics, containerPort: {{ $own.port }}}
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 30
  timeoutSeconds: 5
resources:
  {{- toYaml $own.resources | nindent 2 }}
{{- end }}

{{/* The service account, and its binding to the ClusterRole of the same name. */}}
{{- define "kubemoor.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubemoor.metadata" . | nindent 2 }}
  namespace: {{ (first .).Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kubemoor.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "kubemoor.fullname" (first .) }}-{{ last . }}}
subjects:
  - {{ include "kubemoor.subject" . }}
{{- end }}

{{- define "kubemoor.subject" -}}
{kind: ServiceAccount, name: {{ include "kubemoor.fullname" (first .) }}-{{ last . }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* Takes (list (list $ COMPONENT) NAME NAMESPACE): a RoleBinding, and its Role up to the rules. */}}
{{- define "kubemoor.role" -}}
{{- $root := first (first .) -}}
{{- $name := printf "%s-%s" (last (first .)) (index . 1) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kubemoor.metadata" (list $root $name) | nindent 2 }}
  namespace: {{ last . | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "kubemoor.fullname" $root }}-{{ $name }}}
subjects:
  - {{ include "kubemoor.subject" (first .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubemoor.metadata" (list $root $name) | nindent 2 }}
  namespace: {{ last . | quote }}
{{- end }}
