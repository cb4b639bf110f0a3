{{- if include "weft.isOn" (.Values.flowSchemas).enabled }}
{{- $version := semverCompare ">=1.29.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta3" }}
{{- $subject := dict "kind" "ServiceAccount" "serviceAccount" (dict "name" (include "weft.serviceAccountName" .) "namespace" .Release.Namespace) }}
# Outside kube-system, an account's Leases would wait in one queue with its Bindings and Events. These
# give weft and its kube-scheduler the priority levels that the cluster's own kube-scheduler has.
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
{{ include "weft.clusterMetadata" (list . "-leader-election") }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{{ toJson $subject }}]
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ .Release.Namespace | quote }}]
---
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
{{ include "weft.clusterMetadata" (list . "") }}
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 850
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: [{{ toJson $subject }}]
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
