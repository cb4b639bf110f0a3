{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "weft.metadata" (list . "" .Values.serviceMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "weft.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A workload's series name the workload's namespace, which the target's would otherwise replace.
      honorLabels: true
      {{- range $key, $rules := pick .Values.serviceMonitor "relabelings" "metricRelabelings" }}
      {{- if $rules }}
      {{- dict $key $rules | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
