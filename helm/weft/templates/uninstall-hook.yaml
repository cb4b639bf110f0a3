{{- /*
Only weft removes its scheduling gate. This hook runs after the release's objects are deleted, so
the MutatingAdmissionPolicy adds no more gates, once the API servers have seen it go.
*/}}
{{- if include "weft.isOn" (.Values.uninstall).ungatePods }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $args := list (print "--scheduler-name=" .Values.schedulerName) }}
{{- if ((.Values.admissionPolicies).assignScheduler).enabled }}
{{- $args = append $args "--delay=3s" }}
{{- end }}
{{- $task := dict "root" . "task" "ungate" "annotations" $hook "args" $args
    "scope" "ClusterRole" "rules" `- {apiGroups: [""], resources: [pods], verbs: [list, patch]}` }}
{{- include "weft.taskAccess" $task }}
---
apiVersion: batch/v1
kind: Job
{{ include "weft.metadata" (list . "-ungate") }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 3
  template:
    {{- include "weft.taskTemplate" $task | nindent 4 }}
{{- end }}
