{{- /* One for each port, so that a LoadBalancer exposes nothing else. */}}
{{- $services := list
    (dict "suffix" "-grpc" "name" "grpc" "port" 9889 "values" .Values.grpc.service)
    (dict "suffix" "-metrics" "name" "metrics" "port" 9888 "values" (dict "type" "ClusterIP")) }}
{{- if not .Values.kubeScheduler.enabled }}
{{- $services = append $services (dict "suffix" "" "name" "extender" "port" 8888 "values" .Values.extender.service) }}
{{- end }}
{{- range $services }}
---
apiVersion: v1
kind: Service
{{ include "weft.metadata" (list $ .suffix (dict "app.kubernetes.io/component" .name)) }}
  {{- with .values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .values.type }}
  {{- with .values.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "weft.schedulerSelector" $ | nindent 4 }}
  ports:
    - name: {{ .name }}
      port: {{ .port }}
      targetPort: {{ .name }}
      {{- with .values.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
