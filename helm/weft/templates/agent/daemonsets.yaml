{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- /*
Two device plugins must not offer one resource. So under `allocate`, the nodes where the GPU
Operator runs its plugin get a discovering agent, and its label moves a node from one to the other.

The agent holds NVML open, so it must leave while the Operator replaces the driver or changes the MIG
layout. From 26.7 on, the Operator waits for the pods that have its client label in their
nodeSelector. A nodeSelector cannot be optional, so those nodes have a DaemonSet of their own.
*/}}
{{- range $mode := list "discover" $agent.mode | uniq }}
{{- range $variant := list "" "-operator" }}
{{- $allocates := eq $mode "allocate" }}
{{- $selector := set (include "weft.agentSelector" $ | fromYaml) "weft.scheduler/agent-mode" (print $mode $variant) }}
{{- $terms := include "weft.agentTerms" (list $agent $allocates $variant) | fromJsonArray }}
{{- $pod := pick $agent "priorityClassName" "runtimeClassName" "nodeSelector" "tolerations" | deepCopy }}
{{- $annotations := $agent.podAnnotations | default dict | deepCopy }}
{{- if $variant }}
  {{- $_ := set $pod "nodeSelector" (merge (dict "nvidia.com/gpu.deploy.client" "true") ($agent.nodeSelector | default dict)) }}
{{- end }}
{{- if $agent.nri }}
  {{- $_ := unset $pod "runtimeClassName" }}
  {{- $_ := set $annotations "nvidia.cdi.k8s.io/container.agent" "management.nvidia.com/gpu=all" }}
{{- end }}
{{- $hostPaths := $allocates | ternary (include "weft.allocatorHostPaths" $agent | fromYaml) dict }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "weft.metadata" (list $ (print ($allocates | ternary "-agent-allocate" "-agent") $variant)) }}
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
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "weft.agentServiceAccountName" $ | quote }}
      enableServiceLinks: false
      {{- if $agent.hostPID }}
      hostPID: true
      {{- end }}
      {{- range $key, $value := merge $pod (include "weft.imagePullSecrets" $ | fromJson) }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- toYaml $terms | nindent 14 }}
      containers:
        - name: agent
          image: {{ include "weft.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [weft, agent]
          args:
            - --mode={{ $mode }}
            - --kubelet-dir=/var/lib/kubelet
            - --sysfs=/host/sys
            - --metrics-listen={{ $.Values.scheduler.ipv6 | ternary "[::]" "" }}:9888
            {{- if $allocates }}
            - --host-root=/host
            {{- end }}
            {{- if and $allocates $agent.cdiKind }}
            - --cdi={{ $agent.cdiKind }}
            {{- end }}
            {{- if and $allocates $agent.mpsDirectory }}
            - --mps-dir={{ $agent.mpsDirectory }}
            {{- end }}
            {{- if and $allocates $agent.mpsShmDirectory }}
            - --mps-shm={{ $agent.mpsShmDirectory }}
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
          ports:
            - {name: metrics, containerPort: 9888}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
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
            {{- range $name, $each := $hostPaths }}
            - {{ merge (dict "name" $name "mountPath" (print "/host" $each.path)) $each.mount | toJson }}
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
        {{- range $name, $each := $hostPaths }}
        - name: {{ $name }}
          hostPath: {path: {{ quote $each.path }}, type: DirectoryOrCreate}
        {{- end }}
        {{- with $agent.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
