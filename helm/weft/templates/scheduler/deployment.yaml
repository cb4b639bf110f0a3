{{- $scheduler := .Values.scheduler }}
{{- $host := $scheduler.ipv6 | ternary "[::]" "" }}
{{- $annotations := $scheduler.podAnnotations | default dict | deepCopy }}
{{- /* kube-scheduler reads these only when it starts. weft follows its settings and certificates. */}}
{{- if .Values.kubeScheduler.enabled }}
  {{- $_ := set $annotations "checksum/kube-scheduler" (include "weft.kubeSchedulerConfig" . | sha256sum) }}
  {{- if eq (include "weft.certificateMaker" .) "Job" }}
    {{- /* A change from another tls.source brings a new CA, and this restarts the pods for it. */}}
    {{- $_ := set $annotations "checksum/ca" "made-by-job" }}
  {{- else if eq .Values.tls.source "generated" }}
    {{- include "weft.findAuthority" . }}
    {{- $_ := set $annotations "checksum/ca" (sha256sum .Values.tls.authority.Cert) }}
  {{- end }}
{{- end }}
{{- $_ := set $annotations "kubectl.kubernetes.io/default-container" "weft" }}
apiVersion: apps/v1
kind: Deployment
{{ include "weft.metadata" (list . "") }}
spec:
  replicas: {{ $scheduler.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "weft.schedulerSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "weft.schedulerSelector" . | fromYaml) ($scheduler.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "weft.serviceAccountName" . | quote }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml $scheduler.podSecurityContext | nindent 8 }}
      {{- range $key, $value := merge (pick $scheduler "priorityClassName" "nodeSelector" "tolerations" "affinity") (include "weft.imagePullSecrets" . | fromJson) }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        # Unlike anti-affinity, this lets a cluster of one node run both, and a rollout surge.
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "weft.schedulerSelector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: weft
          image: {{ include "weft.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [weft, serve]
          args:
            - --scheduler-name={{ .Values.schedulerName }}
            - --leader-elect
            - --listen={{ $host }}:8888
            - --grpc-listen={{ $host }}:9889
            - --metrics-listen={{ $host }}:9888
            {{- with .Values.grpc.advertise }}
            - --grpc-advertise={{ . }}
            {{- end }}
            - --tls-cert=/etc/weft/tls/tls.crt
            - --tls-key=/etc/weft/tls/tls.key
            - --client-ca=/etc/weft/tls/ca.crt
            - --log-level={{ .Values.logLevel }}
            {{- if eq (toString .Values.editJobs) "false" }}
            - --no-job-edits
            {{- end }}
            {{- $age := dig "maxAge" "30d" (.Values.history | default dict) | toString }}
            {{- if ne $age "30d" }}
            - --history-age={{ $age }}
            {{- end }}
            {{- $series := dig "workloads" 2000 (.Values.monitoring | default dict) | int64 }}
            {{- if ne $series 2000 }}
            - --workload-series={{ $series }}
            {{- end }}
            {{- range $scheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- with $scheduler.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: extender, containerPort: 8888}
            - {name: grpc, containerPort: 9889}
            - {name: metrics, containerPort: 9888}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- toYaml $scheduler.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: server-tls, mountPath: /etc/weft/tls, readOnly: true}
            {{- with $scheduler.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if .Values.kubeScheduler.enabled }}
        - name: kube-scheduler
          image: {{ include "weft.kubeSchedulerImage" . | quote }}
          imagePullPolicy: {{ .Values.kubeScheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/weft/kube-scheduler/config.yaml
            - --secure-port=10259
            {{- if semverCompare ">=1.35.0-0" (regexFind "^v?[0-9]+[.][0-9]+[.][0-9]+" (toString .Values.kubeScheduler.image.tag) | default .Capabilities.KubeVersion.Version) }}
            # weft starts gangs itself, and cannot steer a kube-scheduler that simulates pod groups.
            - --feature-gates=GenericWorkload=false
            {{- end }}
            {{- range .Values.kubeScheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.kubeScheduler.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: kube-scheduler, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: kube-scheduler, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          # It calls only this pod's weft. If that is down, it must stop and give up its Lease, so that
          # the other replica's leads. A port's name would be looked up in this container alone.
          livenessProbe:
            httpGet: {path: /healthz, port: 9888}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            {{- toYaml .Values.kubeScheduler.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: kube-scheduler, mountPath: /etc/weft/kube-scheduler, readOnly: true}
            - {name: client-tls, mountPath: /etc/weft/tls, readOnly: true}
            {{- with .Values.kubeScheduler.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- end }}
      volumes:
        - name: server-tls
          secret: {secretName: {{ include "weft.secretPrefix" . }}-server}
        {{- if .Values.kubeScheduler.enabled }}
        - name: client-tls
          secret: {secretName: {{ include "weft.secretPrefix" . }}-client}
        - name: kube-scheduler
          configMap: {name: {{ include "weft.name" . }}-kube-scheduler}
        {{- end }}
        {{- with $scheduler.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
