{{- if eq .Values.tls.source "cert-manager" }}
{{- $name := include "weft.name" . }}
{{- $names := include "weft.serverNames" . | fromJson }}
{{- $issuer := (.Values.tls.certManager).issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" (print $name "-ca") }}
# weft admits any certificate from its CA, so it gets one that signs nothing else.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "weft.metadata" (list . "-self-signed") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "weft.metadata" (list . "-ca") }}
spec:
  secretName: {{ include "weft.secretPrefix" . }}-ca
  commonName: {{ $name }}-ca
  isCA: true
  duration: 87600h
  # kube-scheduler reads the CA only when it starts, so a renewal must keep the key.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "weft.metadata" (list . "-ca") }}
spec:
  ca:
    secretName: {{ include "weft.secretPrefix" . }}-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "weft.metadata" (list . "-server") }}
spec:
  secretName: {{ include "weft.secretPrefix" . }}-server
  commonName: {{ $name }}-server
  dnsNames: {{ toJson $names.dns }}
  ipAddresses: {{ toJson $names.ips }}
  # A follower is the leader's client.
  usages: [digital signature, server auth, client auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "weft.metadata" (list . "-client") }}
spec:
  secretName: {{ include "weft.secretPrefix" . }}-client
  commonName: {{ $name }}-client
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
{{- end }}
