{{- if and .Values.serviceMonitor.enabled .Values.agent.enabled }}
{{- $component := dict "app.kubernetes.io/component" "agent-metrics" }}
apiVersion: v1
kind: Service
{{ include "weft.metadata" (list . "-agent" $component) }}
spec:
  clusterIP: None
  selector:
    {{- include "weft.agentSelector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9888, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "weft.metadata" (list . "-agent" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- merge dict $component (include "weft.selector" . | fromYaml) | toYaml | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A pod's series name that pod and its namespace, which the agent's would otherwise replace.
      honorLabels: true
      {{- range $key, $rules := pick .Values.serviceMonitor "relabelings" "metricRelabelings" }}
      {{- if $rules }}
      {{- dict $key $rules | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
