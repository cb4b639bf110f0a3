{{/* Takes the root and a repository. A first part with a dot or a port, or localhost, is a registry. */}}
{{- define "weft.repository" -}}
{{- $repository := last . -}}
{{- with ((first .).Values.global).imageRegistry -}}
{{ trimSuffix "/" . }}/{{ regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "" }}
{{- else -}}
{{ $repository }}
{{- end -}}
{{- end -}}

{{/* Takes the root, an image's values and its default tag. */}}
{{- define "weft.imageReference" -}}
{{- $image := index . 1 -}}
{{- include "weft.repository" (list (first .) $image.repository) -}}
{{- if $image.digest -}}
@{{ $image.digest }}
{{- else -}}
:{{ $image.tag | default (last .) }}
{{- end -}}
{{- end -}}

{{- define "weft.image" -}}
{{ include "weft.imageReference" (list . .Values.image .Chart.AppVersion) }}
{{- end -}}

{{/* No image is tagged v1.31.4-eks-2d5f260, v1.31.4-gke.1256000 or v1.31.4+k3s1. */}}
{{- define "weft.kubeSchedulerImage" -}}
{{- $image := .Values.kubeScheduler.image -}}
{{- $cluster := semver .Capabilities.KubeVersion.Version -}}
{{- $tag := printf "v%d.%d.%d" $cluster.Major $cluster.Minor $cluster.Patch -}}
{{- if and (ge $cluster.Patch 100) (eq $image.repository "registry.k8s.io/kube-scheduler") (not (or $image.tag $image.digest)) -}}
  {{- fail (printf "%s is a vendor's long-term version, for which Kubernetes publishes no kube-scheduler image. Set kubeScheduler.image.tag to Kubernetes' last release of v%d.%d, or kubeScheduler.image.repository to your vendor's image." $tag $cluster.Major $cluster.Minor) -}}
{{- end -}}
{{ include "weft.imageReference" (list . $image $tag) }}
{{- end -}}

{{/* As JSON: {"imagePullSecrets": [...]}. Parent charts give the global ones as names or as objects. */}}
{{- define "weft.imagePullSecrets" -}}
{{- $secrets := list -}}
{{- range concat (.Values.imagePullSecrets | default list) ((.Values.global).imagePullSecrets | default list) -}}
  {{- $secrets = append $secrets (kindIs "string" . | ternary (dict "name" .) .) -}}
{{- end -}}
{{- dict "imagePullSecrets" (uniq $secrets) | toJson -}}
{{- end -}}
