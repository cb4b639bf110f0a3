{{- /*
`helm test`. The pod runs only if weft plans it and removes its gate, kube-scheduler reaches the
extender, and the API server accepts the Binding. It then validates the settings, and asks weft about itself.
*/}}
{{- $tests := .Values.tests | default dict }}
{{- if include "weft.isOn" $tests.enabled }}
{{- $name := include "weft.name" . }}
{{- $task := dict "root" . "task" "test" "placement" (pick $tests "nodeSelector" "tolerations")
    "scope" "Role" "rules" `- {apiGroups: [""], resources: [pods], verbs: [list]}` }}
{{- $ns := .Release.Namespace }}
{{- $question := list (print $name "-test") (print "--namespace=" $ns) (print "--weft-namespace=" $ns) (print "--scheduler-name=" .Values.schedulerName) }}
{{- /* The advertised address may be reachable only from outside the cluster. */}}
{{- if .Values.grpc.advertise }}
{{- $question = append $question (printf "--server=%s-grpc.%s.svc:9889" $name $ns) }}
{{- end }}
{{- $settings := list "/etc/weft/settings/settings.yaml" }}
{{- include "weft.taskAccess" $task }}
---
apiVersion: v1
kind: Pod
{{ include "weft.metadata" (list . "-test" (dict "app.kubernetes.io/component" "test")) }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- with $tests.queue }}
    weft.scheduler/queue: {{ quote . }}
    {{- end }}
spec:
  schedulerName: {{ .Values.schedulerName | quote }}
  schedulingGates: [{name: weft.scheduler/admission}]
  {{- include "weft.taskPodSpec" $task | nindent 2 }}
  containers:
    {{- include "weft.taskContainer" (list . "explain" $question) | nindent 4 }}
  {{- /* Settings that refer to a queue of another ConfigMap are not valid alone. */}}
  {{- if not (include "weft.queuesFromElsewhere" . | fromJsonArray) }}
  initContainers:
    {{- include "weft.taskContainer" (list . "check" $settings) | nindent 4 }}
      volumeMounts:
        - {name: settings, mountPath: /etc/weft/settings, readOnly: true}
  volumes:
    - name: settings
      configMap: {name: {{ $name }}-settings}
  {{- end }}
{{- end }}
