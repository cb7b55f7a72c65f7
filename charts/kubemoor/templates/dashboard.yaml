{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubemoor.selectableMetadata" (list . "dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  kubemoor.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
