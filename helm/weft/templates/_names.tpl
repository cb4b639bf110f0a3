{{/* Short enough that a Service's name stays within 63 characters with its suffix. */}}
{{- define "weft.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (and (contains "weft" $name) (regexMatch "^[a-z]" $name)) -}}
{{- $name = printf "weft-%s" $name -}}
{{- end -}}
{{- $name | trunc 48 | trimSuffix "-" -}}
{{- end -}}

{{- define "weft.selector" -}}
app.kubernetes.io/name: weft
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "weft.schedulerSelector" -}}
{{ include "weft.selector" . }}
app.kubernetes.io/component: scheduler
{{- end -}}

{{- define "weft.agentSelector" -}}
{{ include "weft.selector" . }}
app.kubernetes.io/component: agent
{{- end -}}

{{/* Takes the root and some labels. The chart's labels win over those, and those over commonLabels. */}}
{{- define "weft.labelsWith" -}}
{{- $root := first . -}}
{{- $own := include "weft.selector" $root | fromYaml -}}
{{- $_ := set $own "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- merge $own (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{- define "weft.labels" -}}
{{ include "weft.labelsWith" (list . dict) }}
{{- end -}}

{{/* Takes the root, a suffix for the name, and optionally more labels. Annotations may follow. */}}
{{- define "weft.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "weft.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "weft.labelsWith" (list $root (slice . 2 | first)) | nindent 4 }}
{{- end -}}

{{- define "weft.clusterMetadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "weft.name" $root }}{{ last . }}
  labels:
    {{- include "weft.labels" $root | nindent 4 }}
{{- end -}}

{{/*
Takes a switch that is on by default, and is empty if it is off. A value that is newer than the
release is missing under `helm upgrade --reuse-values`, so templates must not rely on values.yaml for it.
*/}}
{{- define "weft.isOn" -}}
{{- if ne (toString .) "false" }}true{{ end -}}
{{- end -}}

{{/*
Takes the root, an API group, a kind and its versions, and gives the first apiVersion that is served.
*/}}
{{- define "weft.servedVersion" -}}
{{- $root := first . -}}
{{- $served := list -}}
{{- range $version := slice . 3 -}}
  {{- if $root.Capabilities.APIVersions.Has (printf "%s/%s/%s" (index $ 1) $version (index $ 2)) -}}
    {{- $served = append $served (printf "%s/%s" (index $ 1) $version) -}}
  {{- end -}}
{{- end -}}
{{- first $served | default "" -}}
{{- end -}}
