{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "weft.metadata" (list . "" .Values.prometheusRule.labels) }}
spec:
  {{- $rules := .Files.Get "alerts.yaml" | fromYaml }}
  {{- with $url := .Values.prometheusRule.runbookUrl }}
  {{- range $rules.groups }}
  {{- range .rules }}
  {{- $link := printf "%s#%s" $url (lower .alert) }}
  {{- $_ := set .annotations "runbook" $link }}
  {{- $_ = set .annotations "runbook_url" $link }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
