{{- if eq (include "weft.certificateMaker" .) "Helm" }}
{{- include "weft.findAuthority" . }}
{{- $authority := .Values.tls.authority }}
# Mounted nowhere. It is kept so that an upgrade can add a name without changing the CA.
apiVersion: v1
kind: Secret
{{ include "weft.metadata" (list . "-tls-ca") }}
type: kubernetes.io/tls
data:
  tls.crt: {{ $authority.Cert | b64enc }}
  tls.key: {{ $authority.Key | b64enc }}
{{- $holders := dict "server" (include "weft.serverNames" . | fromJson) "client" (dict "dns" list "ips" list) }}
{{- range $holder, $names := $holders }}
{{- $name := printf "%s-%s" (include "weft.secretPrefix" $) $holder }}
{{- $issuedFor := list $authority.Cert $names | toJson | sha256sum }}
{{- $kept := lookup "v1" "Secret" $.Release.Namespace $name }}
---
apiVersion: v1
kind: Secret
{{ include "weft.metadata" (list $ (printf "-tls-%s" $holder)) }}
  annotations:
    checksum/issued-for: {{ $issuedFor | quote }}
type: kubernetes.io/tls
data:
  ca.crt: {{ $authority.Cert | b64enc }}
  {{- if eq (dig "metadata" "annotations" "checksum/issued-for" "" $kept) $issuedFor }}
  tls.crt: {{ get $kept.data "tls.crt" }}
  tls.key: {{ get $kept.data "tls.key" }}
  {{- else }}
  {{- $issued := genSignedCertWithKey $name $names.ips $names.dns 3650 $authority (genPrivateKey "ecdsa") }}
  tls.crt: {{ $issued.Cert | b64enc }}
  tls.key: {{ $issued.Key | b64enc }}
  {{- end }}
{{- end }}
{{- end }}
