{{- $policy := (.Values.admissionPolicies).requireScheduler | default dict }}
{{- if $policy.enabled }}
{{- $version := include "weft.validatingPolicyVersion" . | required "admissionPolicies.requireScheduler needs ValidatingAdmissionPolicy, which this cluster does not serve. Kubernetes serves it from 1.30." }}
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicy
{{ include "weft.clusterMetadata" (list . "-require-scheduler") }}
spec:
  {{- include "weft.newPodsInChosenNamespaces" (list . "requireScheduler") | nindent 2 }}
    - name: asks-for-gpus
      expression: |-
        {{- include "weft.asksForGpus" . | nindent 8 }}
  validations:
    - expression: object.spec.schedulerName in {{ include "weft.schedulerNames" . }}
      message: "a GPU pod in this namespace must be scheduled by weft: set schedulerName: {{ .Values.schedulerName }}"
      reason: Forbidden
    - expression: "!has(object.spec.nodeName) || object.spec.nodeName == ''"
      message: "a GPU pod in this namespace must be scheduled by weft: replace nodeName with a nodeSelector"
      reason: Forbidden
---
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicyBinding
{{ include "weft.clusterMetadata" (list . "-require-scheduler") }}
spec:
  policyName: {{ include "weft.name" . }}-require-scheduler
  validationActions: [{{ $policy.action | default "Deny" }}, Audit]
{{- end }}
