{{/* The tests hold these to what `weft scheduler-config` prints, whose source gives the reasons. */}}

{{- define "weft.profile" -}}
- schedulerName: {{ .Values.schedulerName | quote }}
  plugins:
    multiPoint:
      disabled:
        - name: DefaultPreemption
    postFilter:
      disabled:
        - name: DefaultPreemption
{{- end -}}

{{/* Takes a host, and the directory of the client's Secret. It ends in tlsConfig. */}}
{{- define "weft.extender" -}}
- urlPrefix: https://{{ first . }}:8888
  filterVerb: filter
  prioritizeVerb: prioritize
  bindVerb: bind
  preemptVerb: preempt
  weight: 121
  httpTimeout: 300s
  nodeCacheCapable: true
  ignorable: false
  enableHTTPS: true
  tlsConfig:
    caFile: {{ last . }}/ca.crt
    certFile: {{ last . }}/tls.crt
    keyFile: {{ last . }}/tls.key
{{- end -}}

{{- define "weft.kubeSchedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  qps: 500
  burst: 1000
leaderElection:
  leaderElect: true
  resourceName: {{ .Values.schedulerName }}-kube-scheduler
  resourceNamespace: {{ .Release.Namespace | quote }}
percentageOfNodesToScore: 1
profiles:
  {{- include "weft.profile" . | nindent 2 }}
extenders:
  {{- include "weft.extender" (list "127.0.0.1" "/etc/weft/tls") | nindent 2 }}
{{- end -}}

{{/* For a kube-scheduler that has other profiles to serve. With serverName, any address will do. */}}
{{- define "weft.kubeSchedulerSnippet" -}}
profiles:
  - schedulerName: default-scheduler
  {{- include "weft.profile" . | nindent 2 }}
    percentageOfNodesToScore: 1
extenders:
  {{- include "weft.extender" (list (include "weft.serverName" .) .Values.extender.certificateDirectory) | nindent 2 }}
      serverName: {{ include "weft.serverName" . }}
{{- end -}}
