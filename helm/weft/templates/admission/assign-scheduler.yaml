{{- $policy := (.Values.admissionPolicies).assignScheduler | default dict }}
{{- if $policy.enabled }}
{{- $version := include "weft.servedVersion" (list . "admissionregistration.k8s.io" "MutatingAdmissionPolicy" "v1" "v1beta1" "v1alpha1")
    | required "admissionPolicies.assignScheduler needs MutatingAdmissionPolicy, which this cluster does not serve. On Kubernetes 1.34, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true. Give `helm template` --api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy." }}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
{{ include "weft.clusterMetadata" (list . "-assign-scheduler") }}
spec:
  # A webhook may add a GPU request after this policy has run.
  reinvocationPolicy: IfNeeded
  {{- include "weft.newPodsInChosenNamespaces" (list . "assignScheduler") | nindent 2 }}
    - name: has-no-node
      expression: "!has(object.spec.nodeName) || object.spec.nodeName == ''"
    - name: names-no-other-scheduler
      expression: object.spec.schedulerName in {{ list "default-scheduler" .Values.schedulerName | toJson }}
    - name: not-of-a-daemon-set
      expression: "!has(object.metadata.ownerReferences) || !object.metadata.ownerReferences.exists(owner, owner.kind == 'DaemonSet')"
    # weft cannot wait for itself.
    - name: not-of-this-release
      expression: |-
        request.namespace != '{{ .Release.Namespace }}' || !has(object.metadata.labels) ||
        !('app.kubernetes.io/name' in object.metadata.labels) || object.metadata.labels['app.kubernetes.io/name'] != 'weft'
    {{- if not $policy.allPods }}
    # A gang waits for all its members, so a launcher or a head must come to weft with the workers.
    - name: asks-for-gpus-or-is-in-a-gang
      expression: |-
        {{- include "weft.asksForGpus" . | nindent 8 }} ||
        has(dyn(object.spec).schedulingGroup) ||
        ['weft.scheduler/gang', 'weft.scheduler/gang-size', 'training.kubeflow.org/job-name', 'ray.io/cluster',
         'jobset.sigs.k8s.io/jobset-name', 'leaderworkerset.sigs.k8s.io/name', 'volcano.sh/job-name',
         'scheduling.x-k8s.io/pod-group', 'pod-group.scheduling.sigs.k8s.io', 'pod-group.scheduling.sigs.k8s.io/name',
         'pod-group.scheduling.x-k8s.io/name', 'scheduling.k8s.io/group-name', 'scheduling.volcano.sh/group-name',
         'pod-group-name', 'kueue.x-k8s.io/pod-group-name', 'gang.scheduling.koordinator.sh/name',
         'yunikorn.apache.org/task-groups'].exists(key,
          (has(object.metadata.labels) && key in object.metadata.labels) ||
          (has(object.metadata.annotations) && key in object.metadata.annotations))
    {{- end }}
  # These are JSON patches, because an ApplyConfiguration fails on a pod that repeats a variable or a port.
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: '{{ .Values.schedulerName }}'}]"
    {{- if include "weft.isOn" $policy.gate }}
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          !has(object.spec.schedulingGates) || size(object.spec.schedulingGates) == 0
            ? [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: [{'name': 'weft.scheduler/admission'}]}]
            : object.spec.schedulingGates.exists(gate, gate.name == 'weft.scheduler/admission')
            ? []
            : [JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'weft.scheduler/admission'}}]
    {{- end }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
{{ include "weft.clusterMetadata" (list . "-assign-scheduler") }}
spec:
  policyName: {{ include "weft.name" . }}-assign-scheduler
{{- end }}
