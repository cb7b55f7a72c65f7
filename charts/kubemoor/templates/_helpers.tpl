{{/* The prefix of every object's name. */}}
{{- define "kubemoor.fullname" -}}
{{- ternary .Release.Name (printf "%s-kubemoor" .Release.Name) (contains "kubemoor" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "kubemoor.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}

{{/* A workload adds app.kubernetes.io/component to these. */}}
{{- define "kubemoor.selectorLabels" -}}
app.kubernetes.io/name: kubemoor
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubemoor.labels" -}}
{{ include "kubemoor.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ COMPONENT): the name and labels of that component's objects. */}}
{{- define "kubemoor.metadata" -}}
name: {{ include "kubemoor.fullname" (first .) }}-{{ last . }}
labels:
  {{- include "kubemoor.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ COMPONENT LABELS), for an object that another program picks up by label. */}}
{{- define "kubemoor.selectableMetadata" -}}
{{- $own := include "kubemoor.metadata" (initial .) | fromYaml -}}
{{- merge (dict "namespace" (first .).Release.Namespace "labels" (deepCopy (last . | default dict))) $own | toYaml -}}
{{- end }}

{{/* Entries of a container's env, if the API server's address is set. */}}
{{- define "kubemoor.apiServerEnv" -}}
{{- if .Values.apiServer.host -}}
- name: KUBERNETES_SERVICE_HOST
  value: {{ .Values.apiServer.host | quote }}
- name: KUBERNETES_SERVICE_PORT
  value: {{ .Values.apiServer.port | quote }}
{{- end -}}
{{- end }}

{{/* Not empty if any node may be written to. */}}
{{- define "kubemoor.enforcing" -}}
{{- range append (.Values.overrides | default list) .Values -}}
{{- if eq (.mode | default "") "enforce" }}true{{ end -}}
{{- end -}}
{{- end }}

{{/*
The node's folders that the agent sees, as {folders: [...]}. One that a node may
lack is created there, since Kubernetes has no optional hostPath.
*/}}
{{- define "kubemoor.hostPaths" -}}
folders:
  - {path: /etc, writable: true}
  - {path: /usr}
  {{- /* Either may be a symlink that leads out of /usr. */}}
  - {path: /usr/local}
  - {path: /lib/systemd}
  - {path: /opt, create: true}
  - {path: /proc}
  {{- /* Holds dmi/id where there is one, and none of the filesystems mounted below /sys. */}}
  - {path: /sys/class, from: /sys/devices/virtual}
  {{- /* Without propagation, the pod would keep other pods' volumes from being detached. */}}
  - {path: /var/lib/kubelet, writable: true, propagate: true}
  - {path: /var/lib/rancher, writable: true, propagate: true, create: true}
  - {path: /var/lib/kubemoor, writable: true, create: true}
  {{- if include "kubemoor.enforcing" . }}
  - {path: /run/systemd}
  - {path: /run/dbus, create: true}
  {{- else }}
  {{- /* Not all of /run/systemd: its socket "private" restarts units, read-only or not. */}}
  - {path: /run/systemd/system}
  - {path: /run/systemd/units, create: true}
  {{- end }}
  {{- range .Values.agent.extraHostPaths }}
  - {{ merge (dict "create" true) . | toJson }}
  {{- end }}
{{- end }}
