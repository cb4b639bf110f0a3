{{- include "weft.checkSettings" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "weft.metadata" (list . "-settings" (dict "weft.scheduler/config" "")) }}
data:
  settings.yaml: |
    {{- toYaml (.Values.settings | default dict) | nindent 4 }}
