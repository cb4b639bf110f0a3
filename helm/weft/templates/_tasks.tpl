{{/*
A task is a pod that runs one command of weft's and ends: it makes the Secrets, removes the
scheduling gates, or tests the installation. Each template takes a dict:
  root          the root
  task          the suffix of its objects' names
  annotations   for each of its objects
*/}}

{{/* A task has an account of its own, unless the chart may make neither accounts nor roles. */}}
{{- define "weft.taskHasAccount" -}}
{{ or (include "weft.isOn" (.root.Values.serviceAccount).create) (include "weft.isOn" (.root.Values.rbac).create) }}
{{- end -}}

{{/* Also takes `scope`, which is Role or ClusterRole, and `rules`, as YAML. */}}
{{- define "weft.taskAccess" -}}
{{- $name := printf "%s-%s" (include "weft.name" .root) .task }}
{{- if include "weft.taskHasAccount" . }}
{{ include "weft.serviceAccount" (list .root $name (dict "annotations" .annotations)) }}
{{- end }}
{{- if include "weft.isOn" (.root.Values.rbac).create }}
{{- $metadata := include (eq .scope "Role" | ternary "weft.metadata" "weft.clusterMetadata") (list .root (print "-" .task)) }}
{{- with .annotations }}
{{- $metadata = print $metadata (dict "annotations" . | toYaml | nindent 2) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .scope }}
{{ $metadata }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .scope }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .scope }}, name: {{ $name }}}
{{ include "weft.subjects" (list .root $name) }}
{{- end }}
{{- end -}}

{{/* Also takes `placement`, a dict of pod fields of which the empty ones are left out. Containers follow. */}}
{{- define "weft.taskPodSpec" -}}
{{- $own := printf "%s-%s" (include "weft.name" .root) .task -}}
serviceAccountName: {{ empty (include "weft.taskHasAccount" .) | ternary (include "weft.serviceAccountName" .root) $own | quote }}
restartPolicy: Never
enableServiceLinks: false
securityContext:
  {{- toYaml .root.Values.scheduler.podSecurityContext | nindent 2 }}
{{- range $key, $value := merge (include "weft.imagePullSecrets" .root | fromJson) .placement }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the root, a command and its arguments. */}}
{{- define "weft.taskContainer" -}}
{{- $root := first . -}}
- name: {{ index . 1 }}
  image: {{ include "weft.image" $root | quote }}
  imagePullPolicy: {{ $root.Values.image.pullPolicy }}
  command: [weft, {{ index . 1 }}]
  args:
    {{- last . | toYaml | nindent 4 }}
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* The template of a Job that runs where weft does. Also takes `args`. The command is the task's name. */}}
{{- define "weft.taskTemplate" -}}
{{- $placement := pick .root.Values.scheduler "nodeSelector" "tolerations" "affinity" -}}
metadata:
  labels:
    {{- include "weft.labelsWith" (list .root (dict "app.kubernetes.io/component" .task)) | nindent 4 }}
spec:
  {{- include "weft.taskPodSpec" (dict "root" .root "task" .task "placement" $placement) | nindent 2 }}
  containers:
    {{- include "weft.taskContainer" (list .root .task .args) | nindent 4 }}
{{- end -}}
