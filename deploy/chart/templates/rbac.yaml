{{- $name := include "usher.name" . }}
{{- $namespace := include "usher.namespace" . }}
{{- range $suffix, $role := include "usher.roles" . | fromYaml }}
{{- $admits := ne $role "background" }}
{{- $works := ne $role "admission" }}
{{- /* Kyverno's controllers whose work this account does. Their values and aggregation labels extend it. */}}
{{- $controllers := concat (ternary (list "admission") list $admits) (list "reports") (ternary (list "background" "cleanup") list $works) }}
{{- range $controllers }}
{{- if eq (toString (index $.Values (print . "Controller")).enabled) "false" }}{{ $controllers = without $controllers . }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $own := ternary $.Values.admissionController $.Values.backgroundController $admits }}
  {{- include "usher.metadata" (list $ $suffix $own.rbac.serviceAccount.annotations) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.clusterMetadata" (list $ (print $suffix ":core")) | nindent 2 }}
rules:
{{ $.Files.Get "files/rules/common.yaml" | trim }}
{{- if and $admits (not $.Values.shadow) }}
{{ $.Files.Get "files/rules/admission.yaml" | trim }}
{{- end }}
{{- if not $.Values.shadow }}
{{ $.Files.Get "files/rules/reports.yaml" | trim }}
{{- end }}
{{- if $works }}
{{ $.Files.Get "files/rules/background.yaml" | trim }}
{{- end }}
{{- if ($.Values.gatekeeper).enabled }}
{{- $groups := "[config.gatekeeper.sh, constraints.gatekeeper.sh, expansion.gatekeeper.sh, mutations.gatekeeper.sh, syncset.gatekeeper.sh, templates.gatekeeper.sh]" }}
- apiGroups: {{ $groups }}
  resources: ["*"]
  verbs: [get, list, watch]
{{- if not $.Values.shadow }}
- apiGroups: {{ $groups }}
  resources: ["*/status"]
  verbs: [patch]
{{- end }}
{{- if and $admits (not $.Values.shadow) }}
# Each template defines a CRD, whose name is not known beforehand.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create, patch]
{{- end }}
{{- end }}
{{- range $controllers }}
{{- $rbac := (index $.Values (print . "Controller")).rbac }}
{{- range concat ((($rbac).coreClusterRole).extraResources | default list) ((($rbac).clusterRole).extraResources | default list) }}
{{- /* Kyverno's chart takes the rules for reports without verbs. */}}
{{ merge (dict) . (dict "verbs" (list "get" "list" "watch")) | list | toYaml }}
{{- end }}
{{- end }}
{{- if $controllers }}
---
# Kubernetes fills in the rules. Stating them here, even as empty, would show as drift.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.clusterMetadata" (list $ (print $suffix ":aggregated")) | nindent 2 }}
aggregationRule:
  clusterRoleSelectors:
  {{- range $controllers }}
  - matchLabels:
      rbac.kyverno.io/aggregate-to-{{ . }}-controller: "true"
  - matchLabels:
      app.kubernetes.io/component: {{ . }}-controller
    matchExpressions:
    - {key: app.kubernetes.io/part-of, operator: In, values: [kyverno, {{ $name | quote }}]}
    {{- /* This leaves out the roles of Kyverno's own chart, which grant far more and go when Kyverno does. */}}
    - {key: app.kubernetes.io/version, operator: DoesNotExist}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.metadata" (list $ $suffix) | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}{{ $suffix }}]
  verbs: [get, list, watch, patch]
# Certificates, registry credentials, and the requests that replicas hand to the leader.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, get, list, watch{{ if $works }}, delete{{ end }}]
{{- if and $admits (not (include "usher.tlsSecret" $)) }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames:
  - {{ $name }}-svc.{{ $namespace }}.svc.{{ $name }}-tls-ca
  - {{ $name }}-svc.{{ $namespace }}.svc.{{ $name }}-tls-pair
  verbs: [patch]
{{- end }}
{{- if $works }}
# The progress of background work, in one ConfigMap for each policy.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create, update, delete]
{{- end }}
{{- /* Each is the kind of the role, its name, and the suffix of the binding's name. */}}
{{- $bindings := list (list "Role" (print $name $suffix) "") }}
{{- range concat (list ":core" ":aggregated") (ternary (list "") list $admits) }}
{{- $bindings = append $bindings (list "ClusterRole" (print $name $suffix .) .) }}
{{- end }}
{{- if $own.rbac.createViewRoleBinding }}
{{- $bindings = append $bindings (list "ClusterRole" ($own.rbac.viewRoleName | default "view") ":view") }}
{{- end }}
{{- range $bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ first . }}Binding
metadata:
  {{- include (ternary "usher.metadata" "usher.clusterMetadata" (eq (first .) "Role")) (list $ (print $suffix (last .))) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ first . }}
  name: {{ index . 1 }}
subjects:
- kind: ServiceAccount
  name: {{ $name }}{{ $suffix }}
  namespace: {{ $namespace }}
{{- end }}
{{- end }}
