{{- if .Values.prometheusRule.enabled }}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $unused := deepCopy (.Values.prometheusRule.overrides | default dict) }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- $name := or .alert .record }}
{{- $override := get $unused $name | default dict }}
{{- $_ := unset $unused $name }}
{{- if dig "enabled" true $override }}
{{- $rules = append $rules (mergeOverwrite $rule (omit $override "enabled")) }}
{{- end }}
{{- end }}
{{- with keys $unused }}
{{- fail (printf "prometheusRule.overrides: files/alerts.yaml has no rule %s" (sortAlpha . | join ", ")) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kubemoor.selectableMetadata" (list . "alerts" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- list (set $group "rules" $rules) | toYaml | nindent 4 }}
{{- end }}
