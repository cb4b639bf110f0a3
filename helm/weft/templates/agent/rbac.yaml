{{- if .Values.agent.enabled }}
{{- $account := include "weft.agentServiceAccountName" . }}
{{ include "weft.serviceAccount" (list . $account .Values.agent.serviceAccount) }}
{{- if include "weft.isOn" (.Values.rbac).create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "weft.clusterMetadata" (list . "-agent") }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "weft.clusterMetadata" (list . "-agent") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "weft.name" . }}-agent}
{{ include "weft.subjects" (list . $account) }}
{{- end }}
{{- end }}
