{{/* Checks of `settings` that a schema cannot express. `weft check` makes these and more. */}}

{{/* Takes a name, which YAML may have read as a number. */}}
{{- define "weft.nameText" -}}
{{- if kindIs "float64" . }}{{ int64 . }}{{ else if not (kindIs "invalid" .) }}{{ . }}{{ end -}}
{{- end -}}

{{/* As a JSON list, the queues that `settings` refers to and does not define. */}}
{{- define "weft.queuesFromElsewhere" -}}
{{- $settings := .Values.settings | default dict -}}
{{- $names := dict -}}
{{- range $settings.queues }}{{ $_ := set $names (include "weft.nameText" .parent) true }}{{ end -}}
{{- range $settings.windows }}{{ $_ := set $names (include "weft.nameText" .queue) true }}{{ end -}}
{{- range $settings.queues }}{{ $_ := unset $names (include "weft.nameText" .name) }}{{ end -}}
{{- unset $names "" | keys | sortAlpha | toJson -}}
{{- end -}}

{{/*
Takes the root and "queues" or "windows". As JSON, it gives the names that the cluster's settings
ConfigMaps define: {"ours": {NAME: CONFIGMAP}, "others": {NAME: CONFIGMAP}}. It skips what it cannot read.
*/}}
{{- define "weft.namesInCluster" -}}
{{- $root := first . -}}
{{- $found := dict "ours" dict "others" dict -}}
{{- range $map := (lookup "v1" "ConfigMap" $root.Release.Namespace "").items -}}
  {{- if hasKey ($map.metadata.labels | default dict) "weft.scheduler/config" -}}
    {{- $names := eq $map.metadata.name (print (include "weft.name" $root) "-settings") | ternary $found.ours $found.others -}}
    {{- $texts := values ($map.data | default dict) -}}
    {{- range $map.binaryData }}{{ $texts = append $texts (b64dec .) }}{{ end -}}
    {{- range $document := regexSplit "(?m)^---" (join "\n---\n" $texts) -1 -}}
      {{- $list := get (fromYaml $document) (last $) -}}
      {{- range kindIs "slice" $list | ternary $list list -}}
        {{- if kindIs "map" . }}{{ $_ := set $names (include "weft.nameText" .name) $map.metadata.name }}{{ end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/*
Takes the root and "queues" or "windows". If the release already defines a name, another ConfigMap
that repeats it is the one at fault, and does not stop an upgrade.
*/}}
{{- define "weft.refuseRepeatedNames" -}}
{{- $key := last . -}}
{{- with get ((first .).Values.settings | default dict) $key -}}
  {{- $cluster := include "weft.namesInCluster" $ | fromJson -}}
  {{- $seen := dict -}}
  {{- range $index, $item := . -}}
    {{- $name := include "weft.nameText" $item.name -}}
    {{- $here := printf "settings.%s[%d]" $key $index -}}
    {{- if and $name (hasKey $seen $name) -}}
      {{- fail (printf "%s: %q is defined twice, first in %s" $here $name (get $seen $name)) -}}
    {{- else if and $name (hasKey $cluster.others $name) (not (hasKey $cluster.ours $name)) -}}
      {{- fail (printf "%s: %q is defined twice, first in the ConfigMap %s" $here $name (get $cluster.others $name)) -}}
    {{- end -}}
    {{- $_ := set $seen $name $here -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
The queues that `settings` refers to and that nothing defines, joined by commas. They are not refused,
since another ConfigMap may follow, and `helm template` cannot see the cluster.
*/}}
{{- define "weft.unknownQueues" -}}
{{- $unknown := list -}}
{{- with include "weft.queuesFromElsewhere" . | fromJsonArray -}}
  {{- $known := (include "weft.namesInCluster" (list $ "queues") | fromJson).others -}}
  {{- range without . "default" }}{{ if not (hasKey $known .) }}{{ $unknown = append $unknown (quote .) }}{{ end }}{{ end -}}
{{- end -}}
{{- join ", " $unknown -}}
{{- end -}}

{{/* Takes the queues. */}}
{{- define "weft.refuseBadTree" -}}
{{- $maxDepth := 16 -}}
{{- $parents := dict -}}
{{- range . }}{{ $_ := set $parents (include "weft.nameText" .name) (include "weft.nameText" .parent) }}{{ end -}}
{{- range $index, $queue := . -}}
  {{- $path := list (include "weft.nameText" $queue.name) -}}
  {{- range until $maxDepth -}}
    {{- with get $parents (last $path) -}}
      {{- if has . $path -}}
        {{- fail (printf "settings.queues[%d].parent: the parents form a cycle: %s" $index (append $path . | join " -> ")) -}}
      {{- end -}}
      {{- $path = append $path . -}}
    {{- end -}}
  {{- end -}}
  {{- if gt (len $path) $maxDepth -}}
    {{- fail (printf "settings.queues[%d].parent: the limit is %d levels of queues" $index $maxDepth) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes the queues. It adds up `gpu` and `gpu/MODEL`, and leaves quantities of CPU and memory to weft. */}}
{{- define "weft.refuseExcessGuarantees" -}}
{{- $guarantees := dict -}}
{{- range . }}{{ $_ := set $guarantees (include "weft.nameText" .name) (.guaranteed | default dict) }}{{ end -}}
{{- $sums := dict -}}
{{- range $index, $queue := . -}}
  {{- $parent := include "weft.nameText" $queue.parent -}}
  {{- $whole := get $guarantees $parent | default dict -}}
  {{- range $key, $amount := omit ($queue.guaranteed | default dict) "cpu" "memory" -}}
    {{- $sum := addf (get $sums (print $parent " " $key) | default 0) (toString $amount | trim) -}}
    {{- $_ := set $sums (print $parent " " $key) $sum -}}
    {{- if and (hasKey $whole $key) (gt (subf $sum (get $whole $key | toString | trim)) 0.01) -}}
      {{- fail (printf "settings.queues[%d].guaranteed.%s: the children of %q are guaranteed %v, and it has only %v" $index $key $parent $sum (get $whole $key)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes the levels. */}}
{{- define "weft.refuseRepeatedLevels" -}}
{{- $seen := list -}}
{{- range $index, $level := . -}}
  {{- $name := $level.name | default $level.label | toString -}}
  {{- $words := list (print "name " $name) (print "label " $level.label) -}}
  {{- if or (has (first $words) $seen) (has (last $words) $seen) -}}
    {{- fail (printf "settings.levels[%d]: %q or its label is given twice" $index $name) -}}
  {{- end -}}
  {{- $seen = concat $seen $words -}}
{{- end -}}
{{- end -}}

{{/* Takes the windows. It reads only dates and times in RFC 3339, and toDate gives the zero time for any other. */}}
{{- define "weft.refuseEmptyWindows" -}}
{{- range $index, $window := . -}}
  {{- $from := regexReplaceAll "^[0-9-]+$" (toString $window.from) "${0}T00:00:00Z" | toDate "2006-01-02T15:04:05Z07:00" -}}
  {{- $until := regexReplaceAll "^[0-9-]+$" (toString $window.until) "${0}T00:00:00Z" | toDate "2006-01-02T15:04:05Z07:00" -}}
  {{- if not (or $from.IsZero $until.IsZero ($until.After $from)) -}}
    {{- fail (printf "settings.windows[%d].until: %s is not after its start, %s" $index $window.until $window.from) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "weft.checkSettings" -}}
{{- with .Values.settings -}}
  {{- include "weft.refuseRepeatedNames" (list $ "queues") -}}
  {{- include "weft.refuseRepeatedNames" (list $ "windows") -}}
  {{- include "weft.refuseBadTree" (.queues | default list) -}}
  {{- include "weft.refuseExcessGuarantees" (.queues | default list) -}}
  {{- include "weft.refuseRepeatedLevels" (.levels | default list) -}}
  {{- include "weft.refuseEmptyWindows" (.windows | default list) -}}
{{- end -}}
{{- end -}}
