{{- $scheduler := .Values.scheduler }}
{{- $host := $scheduler.ipv6 | ternary "[::]" "" }}
{{- $annotations := $scheduler.podAnnotations | default dict | deepCopy }}
{{- /* kube-scheduler reads these only when it starts. weft follows its settings and certificates. */}}
{{- if .Values.kubeScheduler.enabled }}
  {{- $_ := set $annotations "checksum/kube-scheduler" (include "weft.kubeSchedulerConfig" . | sha256sum) }}
  {{- if eq .Values.tls.source "generated" }}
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
        {{- merge (include "weft.schedulerSelector" . | fromYaml) ($scheduler.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "weft.name" . }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml $scheduler.podSecurityContext | nindent 8 }}
      {{- range $key, $value := merge (pick $scheduler "priorityClassName" "nodeSelector" "tolerations" "affinity") (pick .Values "imagePullSecrets") }}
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
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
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
        {{- if .Values.kubeScheduler.enabled }}
        - name: kube-scheduler
          image: {{ include "weft.kubeSchedulerImage" . | quote }}
          imagePullPolicy: {{ .Values.kubeScheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/weft/kube-scheduler/config.yaml
            - --secure-port=10259
            {{- range .Values.kubeScheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: kube-scheduler, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: kube-scheduler, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: kube-scheduler, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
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
