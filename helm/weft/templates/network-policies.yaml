{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $peers := dict "grpc" $policy.grpcFrom "metrics" $policy.metricsFrom }}
{{- if not .Values.kubeScheduler.enabled }}
{{- $_ := set $peers "extender" $policy.extenderFrom }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weft.metadata" (list . "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "weft.schedulerSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # A follower forwards to the leader.
    - ports: [{port: extender}, {port: grpc}]
      from:
        - podSelector:
            matchLabels:
              {{- include "weft.schedulerSelector" . | nindent 14 }}
    {{- if and $policy.grpcFrom (include "weft.isOn" (.Values.tests).enabled) }}
    # The pod of `helm test` asks a question.
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels:
              {{- include "weft.selector" . | nindent 14 }}
              app.kubernetes.io/component: test
    {{- end }}
    {{- range $port, $from := $peers }}
    - ports: [{port: {{ $port }}}]
      {{- with $from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- if .Values.agent.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weft.metadata" (list . "-agent") }}
spec:
  podSelector:
    matchLabels:
      {{- include "weft.agentSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
