{{- if .Values.agent.enabled }}
apiVersion: v1
kind: ServiceAccount
{{ include "weft.metadata" (list . "-agent") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "weft.clusterMetadata" (list . "-agent") }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "weft.clusterMetadata" (list . "-agent") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "weft.name" . }}-agent}
{{ include "weft.subjects" (list . "-agent") }}
{{- end }}
