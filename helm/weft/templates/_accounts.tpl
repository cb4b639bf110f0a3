{{- define "weft.serviceAccountName" -}}
{{ (.Values.serviceAccount).name | default (include "weft.name" .) }}
{{- end -}}

{{- define "weft.agentServiceAccountName" -}}
{{ (.Values.agent.serviceAccount).name | default (printf "%s-agent" (include "weft.name" .)) }}
{{- end -}}

{{/* Takes the root, the account's name and its values. */}}
{{- define "weft.serviceAccount" -}}
{{- $root := first . -}}
{{- $values := last . | default dict -}}
{{- if include "weft.isOn" $values.create -}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "weft.labels" $root | nindent 4 }}
  {{- with $values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}
{{- end -}}

{{/* Takes the root and a ServiceAccount's name. */}}
{{- define "weft.subjects" -}}
subjects: [{kind: ServiceAccount, name: {{ last . | quote }}, namespace: {{ (first .).Release.Namespace | quote }}}]
{{- end -}}
