{{- if .Values.scheduler.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "weft.metadata" (list . "") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "weft.schedulerSelector" . | nindent 6 }}
{{- end }}
