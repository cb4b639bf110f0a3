{{- if include "weft.isOn" (.Values.rbac).create }}
{{- $name := include "weft.name" . }}
{{- $anyone := list (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated") }}
{{- $readers := dig "endpointSubjects" $anyone .Values.grpc }}
{{- if and (include "weft.isOn" (.Values.tests).enabled) (not (has (first $anyone) $readers)) }}
{{- $readers = append $readers (dict "kind" "ServiceAccount" "name" (print $name "-test") "namespace" .Release.Namespace) }}
{{- end }}
# How `weft explain` and the like find the service: an address and a CA, neither of them secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "weft.metadata" (list . "-endpoint-reader") }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ .Values.schedulerName }}-endpoint], verbs: [get]}
{{- with $readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "weft.metadata" (list $ "-endpoint-reader") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-endpoint-reader}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
---
# For users who cannot reach pods' addresses. Over WebSockets, the verb for a tunnel is `get`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "weft.metadata" (list . "-port-forward") }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- with .Values.grpc.portForwardSubjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "weft.metadata" (list $ "-port-forward") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-port-forward}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
