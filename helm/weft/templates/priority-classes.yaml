{{- if .Values.priorityClasses.create }}
{{- range $key, $class := .Values.priorityClasses.classes }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $.Values.schedulerName }}-{{ $key }}
  labels:
    {{- include "weft.labels" $ | nindent 4 }}
value: {{ int64 $class.value }}
preemptionPolicy: {{ $class.preemptionPolicy | default "PreemptLowerPriority" }}
{{- with $class.description }}
description: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
