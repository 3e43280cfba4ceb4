{{- $name := include "usher.name" . }}
{{- $namespace := include "usher.namespace" . }}
{{- $rbac := .Values.admissionController.rbac }}
# Kubernetes fills in the rules. Stating them here, even as empty, would show as drift.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.clusterMetadata" (list . ":aggregated") | nindent 2 }}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kyverno.io/aggregate-to-admission-controller: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.metadata" (list . "") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}]
  verbs: [get, list, watch, patch]
{{- if not (include "usher.tlsSecret" .) }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames:
  - {{ $name }}-svc.{{ $namespace }}.svc.{{ $name }}-tls-ca
  - {{ $name }}-svc.{{ $namespace }}.svc.{{ $name }}-tls-pair
  verbs: [list, watch, patch]
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "usher.metadata" (list . "" $rbac.serviceAccount.annotations) | nindent 2 }}
{{- range list (list "ClusterRole" "") (list "ClusterRole" ":aggregated") (list "Role" "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ first . }}Binding
metadata:
  {{- include (ternary "usher.metadata" "usher.clusterMetadata" (eq (first .) "Role")) (list $ (last .)) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ first . }}
  name: {{ $name }}{{ last . }}
subjects:
- kind: ServiceAccount
  name: {{ $name }}
  namespace: {{ $namespace }}
{{- end }}
