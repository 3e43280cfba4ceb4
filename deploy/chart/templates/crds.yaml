{{- if and (.Values.openreports).installCrds (not .Values.openreports.enabled) }}
{{- fail "openreports.installCrds needs openreports.enabled" }}
{{- end }}
{{- /* Deleting a CRD deletes its policies, so neither Helm, Argo CD nor Flux may. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range splitList "\n---\n" (print "\n" (.Files.Get "files/crds.yaml")) }}
{{- with fromYaml . }}
{{- if ternary ($.Values.openreports).installCrds $.Values.crds.install (eq .spec.group "openreports.io") }}
{{- $_ := set .metadata "annotations" (merge (dict) $.Values.crds.annotations $keep (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
