apiVersion: v1
kind: ConfigMap
{{ include "weft.metadata" (list . "-kube-scheduler") }}
data:
  {{- if .Values.kubeScheduler.enabled }}
  config.yaml: |
    {{- include "weft.kubeSchedulerConfig" . | nindent 4 }}
  {{- else }}
  snippet.yaml: |
    {{- include "weft.kubeSchedulerSnippet" . | nindent 4 }}
  {{- end }}
