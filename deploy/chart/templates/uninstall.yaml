{{- /*
These hooks delete objects in the right order. They need no Pod, so they also work when usher is down or has no image:
Helm deletes a hook's namesake and waits until it is gone, and then creates and deletes the empty hook.

- Helm would delete the Service and the Pods before the ClusterRole that owns the webhook configurations, and in
  between the API server would refuse requests. The role goes first, so that usher does not put the configurations back.
- The leader loses its rights before it can release the Lease. The next installation would enforce nothing until that
  has run out.

Applied as ordinary objects they would switch usher off, and `helm template` prints hooks among those. There `lookup`
finds nothing, so they exist only in a release that Helm itself installs.
*/}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
{{- $webhooks := "admissionregistration.k8s.io/v1" }}
{{- range $weight, $object := list
  (list "pre-delete" "rbac.authorization.k8s.io/v1" "ClusterRole" "")
  (list "pre-delete" $webhooks "ValidatingWebhookConfiguration" "-resource-validating-webhook-cfg")
  (list "pre-delete" $webhooks "MutatingWebhookConfiguration" "-resource-mutating-webhook-cfg")
  (list "post-delete" "coordination.k8s.io/v1" "Lease" "")
}}
{{- $kind := index $object 2 }}
{{- $hook := dict
  "helm.sh/hook" (first $object)
  "helm.sh/hook-weight" (toString $weight)
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed"
}}
---
apiVersion: {{ index $object 1 }}
kind: {{ $kind }}
metadata:
  {{- include (ternary "usher.metadata" "usher.clusterMetadata" (eq $kind "Lease")) (list $ (last $object) $hook) | nindent 2 }}
{{- end }}
{{- end }}
