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

{{- define "weft.labels" -}}
{{ include "weft.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes the root and a suffix for the name. It ends in the labels, so more may follow. */}}
{{- define "weft.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "weft.name" $root }}{{ last . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "weft.labels" $root | nindent 4 }}
{{- end -}}

{{- define "weft.clusterMetadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "weft.name" $root }}{{ last . }}
  labels:
    {{- include "weft.labels" $root | nindent 4 }}
{{- end -}}

{{/* Takes the root and the suffix of a ServiceAccount's name. */}}
{{- define "weft.subjects" -}}
{{- $root := first . -}}
subjects: [{kind: ServiceAccount, name: {{ include "weft.name" $root }}{{ last . }}, namespace: {{ $root.Release.Namespace | quote }}}]
{{- end -}}

{{/* Takes an image's values and its default tag. */}}
{{- define "weft.imageReference" -}}
{{- $image := first . -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default (last .) }}
{{- end -}}
{{- end -}}

{{- define "weft.image" -}}
{{ include "weft.imageReference" (list .Values.image .Chart.AppVersion) }}
{{- end -}}

{{/* No image is tagged v1.31.4-eks-2d5f260, v1.31.4-gke.1256000 or v1.31.4+k3s1. */}}
{{- define "weft.kubeSchedulerImage" -}}
{{- $cluster := semver .Capabilities.KubeVersion.Version -}}
{{- $tag := printf "v%d.%d.%d" $cluster.Major $cluster.Minor $cluster.Patch -}}
{{ include "weft.imageReference" (list .Values.kubeScheduler.image $tag) }}
{{- end -}}
