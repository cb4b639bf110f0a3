{{/* Empty where the API is not served. `helm template` knows no kinds unless it is told, so the version counts too. */}}
{{- define "weft.validatingPolicyVersion" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version -}}
admissionregistration.k8s.io/v1
{{- else -}}
{{ include "weft.servedVersion" (list . "admissionregistration.k8s.io" "ValidatingAdmissionPolicy" "v1" "v1beta1") }}
{{- end -}}
{{- end -}}

{{/* As a CEL list, the schedulerName of this weft and of the cluster's other installations. */}}
{{- define "weft.schedulerNames" -}}
{{ prepend ((.Values.admissionPolicies).otherSchedulerNames | default list) .Values.schedulerName | toJson }}
{{- end -}}

{{/* Takes a list of names, in which * matches anything. In CEL: the request's namespace is one of them. */}}
{{- define "weft.isInNamespaces" -}}
request.namespace.matches('^({{ join "|" . | replace "*" ".*" }})$')
{{- end -}}

{{/* In CEL: a container of the pod asks for a GPU, a slice or a share. Such a resource always has a limit. */}}
{{- define "weft.asksForGpus" -}}
{{- $policies := .Values.admissionPolicies -}}
{{- /* The capitals are the names of passed-through GPUs and vGPUs, such as nvidia.com/GA102GL_A10. */ -}}
{{- $pattern := "^(nvidia[.]com/(gpu|mig-|[A-Z])|amd[.]com/(gpu|[sdtqc]px_)|weft[.]scheduler/gpu-)" -}}
{{- if include "weft.isOn" $policies.resourceClaims -}}
(has(object.spec.resourceClaims) && size(object.spec.resourceClaims) > 0) ||
{{ end -}}
[object.spec.containers, has(object.spec.initContainers) ? object.spec.initContainers : []].exists(list,
  list.exists(c, has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(name,
    (name.matches('{{ $pattern }}'){{ with $policies.extraGpuResources }} || name in {{ toJson . }}{{ end }}) &&
    string(c.resources.limits[name]) != '0')))
{{- end -}}

{{/*
Takes the root and the name of a policy's value. It matches the creation of pods in the chosen
namespaces, and ends in matchConditions, so more may follow. No kubelet runs a mirror pod.
*/}}
{{- define "weft.newPodsInChosenNamespaces" -}}
{{- $policies := (first .).Values.admissionPolicies -}}
{{- if not (or $policies.namespaces $policies.namespaceSelector) -}}
  {{- fail (printf "admissionPolicies.%s needs admissionPolicies.namespaces or admissionPolicies.namespaceSelector. For every namespace, set namespaces to [\"*\"]." (last .)) -}}
{{- end -}}
failurePolicy: Fail
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {{ $policies.namespaceSelector | default dict | toJson }}
  objectSelector: {}
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
matchConditions:
  {{- with $policies.namespaces }}
  - name: in-a-chosen-namespace
    expression: {{ include "weft.isInNamespaces" . | quote }}
  {{- end }}
  {{- with dig "exceptNamespaces" (list "kube-system" "gpu-operator" "nvidia-gpu-operator") $policies }}
  - name: not-in-an-excepted-namespace
    expression: {{ print "!" (include "weft.isInNamespaces" .) | quote }}
  {{- end }}
  - name: not-a-mirror-pod
    expression: "!has(object.metadata.annotations) || !('kubernetes.io/config.mirror' in object.metadata.annotations)"
{{- end -}}
