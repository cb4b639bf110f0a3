{{/* Followed by -ca, -server or -client. cert-manager's differ, as they outlive the release. */}}
{{- define "weft.secretPrefix" -}}
{{ include "weft.name" . }}-{{ eq .Values.tls.source "cert-manager" | ternary "cert-manager" "tls" }}
{{- end -}}

{{/* The certificate's first name, under which a follower verifies the leader. */}}
{{- define "weft.serverName" -}}
{{ include "weft.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* As JSON: {"dns": [...], "ips": [...]}. */}}
{{- define "weft.serverNames" -}}
{{- $dns := list -}}
{{- $ips := list "127.0.0.1" -}}
{{- range $suffix := list "" "-grpc" -}}
  {{- $service := printf "%s%s.%s.svc" (include "weft.name" $) $suffix $.Release.Namespace -}}
  {{- $dns = concat $dns (list $service (printf "%s.%s" $service $.Values.tls.clusterDomain)) -}}
{{- end -}}
{{- $dns = append $dns "localhost" -}}
{{- with regexReplaceAll ":[0-9]+$" (.Values.grpc.advertise | default "") "" | trimAll "[]" -}}
  {{- if regexMatch "^[0-9.]+$|:" . -}}
    {{- $ips = append $ips . -}}
  {{- else -}}
    {{- $dns = append $dns . -}}
  {{- end -}}
{{- end -}}
{{- dict "dns" (concat $dns (.Values.tls.extraDnsNames | default list) | uniq)
         "ips" (concat $ips (.Values.tls.extraIpAddresses | default list) | uniq) | toJson -}}
{{- end -}}

{{/*
Who makes the certificates: Helm, Job, cert-manager or existing. Helm keeps generated ones by looking
them up. `helm template`, which Argo CD runs at every sync, has no cluster, and there a Job makes and
keeps them. With a cluster, lookup gives a list even if it is empty.
*/}}
{{- define "weft.certificateMaker" -}}
{{- if not .Values.tls.maker -}}
  {{- $maker := .Values.tls.source -}}
  {{- if eq $maker "generated" -}}
    {{- $maker = empty (lookup "v1" "Secret" .Release.Namespace "") | ternary "Job" "Helm" -}}
  {{- end -}}
  {{- $_ := set .Values.tls "maker" $maker -}}
{{- end -}}
{{- .Values.tls.maker -}}
{{- end -}}

{{/*
Leaves the CA in .Values.tls.authority, so that every template of one rendering sees the same one.
It is the cluster's if there is one, and otherwise new.
*/}}
{{- define "weft.findAuthority" -}}
{{- if not .Values.tls.authority -}}
  {{- $name := printf "%s-ca" (include "weft.secretPrefix" .) -}}
  {{- with (lookup "v1" "Secret" .Release.Namespace $name).data -}}
    {{- $_ := set $.Values.tls "authority" (buildCustomCert (get . "tls.crt") (get . "tls.key")) -}}
  {{- else -}}
    {{- $_ := set $.Values.tls "authority" (genCAWithKey $name 3650 (genPrivateKey "ecdsa")) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
