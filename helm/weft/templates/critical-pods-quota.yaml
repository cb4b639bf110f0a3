{{- $classes := list }}
{{- range list .Values.scheduler.priorityClassName .Values.agent.priorityClassName | compact | uniq }}
{{- if hasPrefix "system-" . }}
{{- $classes = append $classes . }}
{{- end }}
{{- end }}
{{- with $classes }}
# GKE admits these classes outside kube-system only where a quota names them.
apiVersion: v1
kind: ResourceQuota
{{ include "weft.metadata" (list $ "-critical-pods") }}
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: {{ toJson . }}}
{{- end }}
