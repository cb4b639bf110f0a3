{{- $policy := (.Values.admissionPolicies).protectAnnotations | default dict }}
{{- $version := include "weft.validatingPolicyVersion" . }}
{{- if and $version (include "weft.isOn" $policy.enabled) }}
{{- $self := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "weft.serviceAccountName" .) }}
# The annotations of a Binding are all that weft knows of a pod's GPUs and terms after a restart.
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicy
{{ include "weft.clusterMetadata" (list . "-protect-annotations") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status, pods/binding, bindings]
        scope: Namespaced
  matchConditions:
    - name: not-exempt
      expression: {{ printf "!(request.userInfo.username in %s)" (prepend ($policy.exemptUsers | default list) $self | toJson) | quote }}
  variables:
    - name: keys
      expression: |-
        ['format', 'gpus', 'nics', 'numa', 'slices', 'start', 'bound-gang', 'bound-queue', 'bound-at',
         'bound-runtime', 'bound-cost-center', 'bound-preemptible'].map(name, 'weft.scheduler/' + name)
    - name: after
      expression: "has(object.metadata.annotations) ? dyn(object.metadata.annotations) : {}"
    - name: before
      expression: "oldObject != null && has(oldObject.metadata.annotations) ? dyn(oldObject.metadata.annotations) : {}"
    - name: isBinding
      expression: request.kind.kind == 'Binding'
    - name: hasNode
      expression: "!variables.isBinding && has(dyn(object).spec.nodeName) && dyn(object).spec.nodeName != ''"
    # The keys that are added or changed, or removed from a bound pod.
    - name: written
      expression: |-
        variables.keys.filter(key, key in variables.after
          ? !(key in variables.before) || variables.before[key] != variables.after[key]
          : key in variables.before && variables.hasNode)
  validations:
    - expression: request.operation != 'UPDATE' || size(variables.written) == 0
      messageExpression: "'only weft may add, change or remove the annotation ' + variables.written[0]"
      reason: Forbidden
    # A copy of a pod may keep the annotations if weft is to bind it, since weft overwrites them.
    - expression: |-
        request.operation != 'CREATE' || variables.isBinding || size(variables.written) == 0 ||
        (!variables.hasNode && dyn(object).spec.schedulerName in {{ include "weft.schedulerNames" . }})
      messageExpression: >-
        'only weft may set the annotation ' + variables.written[0] + ' on a pod that has a nodeName or
        another scheduler: remove the annotation, or remove nodeName and set schedulerName: {{ .Values.schedulerName }}'
      reason: Forbidden
    # Another installation, or a weft that is run by hand, is known by two rights that kube-scheduler
    # and tenants lack. The cost limit of an expression allows no third check.
    - expression: |-
        !variables.isBinding || size(variables.written) == 0 ||
        (authorizer.group('').resource('pods').subresource('eviction').check('create').allowed() &&
         authorizer.group('').resource('nodes').check('patch').allowed())
      messageExpression: "'only weft may write the annotation ' + variables.written[0] + ' in a Binding'"
      reason: Forbidden
---
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicyBinding
{{ include "weft.clusterMetadata" (list . "-protect-annotations") }}
spec:
  policyName: {{ include "weft.name" . }}-protect-annotations
  validationActions: [Deny]
{{- end }}
