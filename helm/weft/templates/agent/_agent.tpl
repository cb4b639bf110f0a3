{{- /*
The node selector terms of one DaemonSet, as JSON. It takes the agent's values, whether it allocates,
and whether it is the one for nodes with the GPU Operator's client label.
*/}}
{{- define "weft.agentTerms" -}}
{{- $agent := index . 0 }}
{{- $allocates := index . 1 }}
{{- $paused := list "paused-for-driver-upgrade" "paused-for-mig-change" }}
{{- $plugin := "nvidia.com/gpu.deploy.device-plugin" }}
{{- $always := list }}
{{- range list $plugin "nvidia.com/gpu.deploy.gpu-feature-discovery" "nvidia.com/gpu.deploy.dcgm-exporter" }}
  {{- $always = append $always (dict "key" . "operator" "NotIn" "values" $paused) }}
{{- end }}
{{- if not (index . 2) }}
  {{- $always = append $always (dict "key" "nvidia.com/gpu.deploy.client" "operator" "NotIn" "values" (prepend $paused "true")) }}
{{- end }}
{{- $choices := list list }}
{{- if $allocates }}
  {{- $choices = list (list (dict "key" $plugin "operator" "DoesNotExist")) (list (dict "key" $plugin "operator" "In" "values" (list "false"))) }}
{{- else if eq $agent.mode "allocate" }}
  {{- $choices = list (list (dict "key" $plugin "operator" "Exists") (dict "key" $plugin "operator" "NotIn" "values" (list "false"))) }}
{{- end }}
{{- $terms := list }}
{{- range $term := $agent.nodeSelectorTerms | default (list dict) }}
  {{- range $choices }}
    {{- $terms = append $terms (set (deepCopy $term) "matchExpressions" (concat ($term.matchExpressions | default list) . $always)) }}
  {{- end }}
{{- end }}
{{- toJson $terms }}
{{- end }}

{{- /* What an allocating agent sees of its host under /host, by the names of the volumes. */}}
{{- define "weft.allocatorHostPaths" -}}
host-dev: {path: /dev, mount: {readOnly: true}}
# The driver container's root is mounted below this, and must be able to go.
host-nvidia: {path: /run/nvidia, mount: {readOnly: true, mountPropagation: HostToContainer}}
{{- if ne (.cdiKind | default "") "none" }}
host-cdi: {path: /var/run/cdi, mount: {}}
{{- if .cdiKind }}
host-static-cdi: {path: /etc/cdi, mount: {readOnly: true}}
{{- end }}
{{- end }}
{{- if and .mpsDirectory (not (hasPrefix "/run/nvidia/" .mpsDirectory)) }}
host-mps: {path: {{ quote .mpsDirectory }}, mount: {readOnly: true}}
{{- end }}
{{- end }}
