{{- /* What Kubernetes' roles `view` and `admin` may do with policies and reports. */}}
{{- $celKinds := list }}
{{- range list "deleting" "generating" "imagevalidating" "mutating" "validating" }}
{{- $celKinds = concat $celKinds (list (print . "policies") (print "namespaced" . "policies")) }}
{{- end }}
{{- range $role, $verbs := dict "view" "get, list, watch" "admin" "get, list, watch, create, update, patch, delete" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $isAggregated := get ((($.Values.rbac).roles).aggregate | default dict) $role }}
  {{- $labels := and $isAggregated (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true") }}
  {{- include "usher.clusterMetadata" (list $ (print ":rbac:" $role) nil $labels) | nindent 2 }}
rules:
- apiGroups: [kyverno.io]
  resources: [clusterpolicies, policies, clustercleanuppolicies, cleanuppolicies]
  verbs: [{{ $verbs }}]
- apiGroups: [policies.kyverno.io]
  resources:
  {{- toYaml $celKinds | nindent 2 }}
  {{- /* Where every exception counts, one namespace's admin could otherwise switch a policy off for all. */}}
  {{- if or (eq $role "view") (not (include "usher.args" (list $ "admission") | contains "--exception-namespace=*")) }}
  - policyexceptions
  {{- end }}
  verbs: [{{ $verbs }}]
- apiGroups: [wgpolicyk8s.io]
  resources: [policyreports, clusterpolicyreports]
  verbs: [{{ $verbs }}]
- apiGroups: [openreports.io]
  resources: [reports, clusterreports]
  verbs: [{{ $verbs }}]
{{- end }}
