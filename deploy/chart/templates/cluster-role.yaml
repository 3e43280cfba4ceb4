{{- $name := include "usher.name" . }}
# This role owns the webhook configurations: deleting it removes them, and usher's right to write them anew.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.clusterMetadata" (list . "") | nindent 2 }}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch, create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames:
  {{- range list "resource-validating" "resource-mutating" "policy-validating" "exception-validating" "cleanup-validating" "global-context-validating" "verify-mutating" }}
  - {{ $name }}-{{ . }}-webhook-cfg
  {{- end }}
  # OpenShift lets only those who may delete an object change its owner.
  verbs: [update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ $name }}]
  verbs: [list, watch]
