{{- if eq (include "weft.certificateMaker" .) "Job" }}
{{- $prefix := include "weft.secretPrefix" . }}
{{- $names := include "weft.serverNames" . | fromJson }}
{{- $args := list (print "--namespace=" .Release.Namespace) (print "--prefix=" $prefix) }}
{{- range $names.dns }}{{ $args = append $args (print "--dns=" .) }}{{ end }}
{{- range $names.ips }}{{ $args = append $args (print "--ip=" .) }}{{ end }}
{{- /* Argo CD then waits for the Job before it starts or prunes anything else. */}}
{{- $annotations := dict "argocd.argoproj.io/sync-wave" "-1" }}
{{- $rules := printf `# RBAC cannot limit create by name.
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [%[1]s-ca, %[1]s-server, %[1]s-client], verbs: [get, patch]}` $prefix }}
{{- $task := dict "root" . "task" "make-secrets" "annotations" $annotations "args" $args "scope" "Role" "rules" $rules }}
{{- $template := include "weft.taskTemplate" $task }}
{{- include "weft.taskAccess" $task }}
---
# A Job cannot be changed, so its name follows its pod. It is no hook, so that any tool applies it.
apiVersion: batch/v1
kind: Job
{{ include "weft.metadata" (list . (print "-tls-" (sha256sum $template | trunc 8))) }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  template:
    {{- $template | nindent 4 }}
{{- end }}
