{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- /*
Two device plugins must not offer one resource. So under `allocate`, the nodes where the GPU
Operator runs its plugin get a discovering agent, and its label moves a node from one to the other.
*/}}
{{- range $mode := list "discover" $agent.mode | uniq }}
{{- $allocates := eq $mode "allocate" }}
{{- $selector := set (include "weft.agentSelector" $ | fromYaml) "weft.scheduler/agent-mode" $mode }}
{{- $terms := $agent.nodeSelectorTerms | default list | deepCopy }}
{{- if eq $agent.mode "allocate" }}
  {{- $plugin := dict "key" "nvidia.com/gpu.deploy.device-plugin" "operator" ($allocates | ternary "NotIn" "In") "values" (list "true") }}
  {{- $terms = $terms | default (list dict) }}
  {{- range $terms }}
    {{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $plugin) }}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "weft.metadata" (list $ ($allocates | ternary "-agent-allocate" "-agent")) }}
spec:
  updateStrategy:
    {{- if $allocates }}
    # A GPU pod that is bound while no plugin runs fails, so cordon a node and then delete its agent.
    type: OnDelete
    {{- else }}
    rollingUpdate: {maxUnavailable: 10%}
    {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge dict $selector ($agent.podLabels | default dict) ($.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      {{- with $agent.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "weft.agentServiceAccountName" $ | quote }}
      enableServiceLinks: false
      {{- range $key, $value := merge (pick $agent "priorityClassName" "runtimeClassName" "nodeSelector" "tolerations") (include "weft.imagePullSecrets" $ | fromJson) }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $terms }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- toYaml . | nindent 14 }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "weft.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [weft, agent]
          args:
            - --mode={{ $mode }}
            - --kubelet-dir=/var/lib/kubelet
            - --sysfs=/host/sys
            {{- if and $allocates $agent.cdiKind }}
            - --cdi={{ $agent.cdiKind }}
            {{- end }}
            {{- if and $allocates $agent.mpsDirectory }}
            - --mps-dir={{ $agent.mpsDirectory }}
            {{- end }}
            - --log-level={{ $.Values.logLevel }}
            {{- range $agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # NVIDIA's runtime then shows it NVML and every card, and no card is taken.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- if $agent.privileged }}
            - {name: NVIDIA_MIG_MONITOR_DEVICES, value: all}
            {{- end }}
            {{- with $agent.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          resources:
            {{- toYaml $agent.resources | nindent 12 }}
          securityContext:
            runAsUser: 0  # The kubelet's sockets are root's.
            readOnlyRootFilesystem: true
            {{- if $agent.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: sysfs, mountPath: /host/sys, readOnly: true}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            {{- if $allocates }}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            {{- end }}
            {{- with $agent.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: sysfs
          hostPath: {path: /sys, type: Directory}
        - name: pod-resources
          hostPath: {path: {{ quote $agent.hostPaths.podResources }}, type: Directory}
        {{- if $allocates }}
        - name: device-plugins
          hostPath: {path: {{ quote $agent.hostPaths.devicePlugins }}, type: Directory}
        {{- end }}
        {{- with $agent.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
