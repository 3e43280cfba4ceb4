{{- /* Writes the settings that are not null, each in the form that its key has in Kyverno's ConfigMap. */}}
{{- define "usher.settings" }}
{{- $data := dict }}
{{- range $key, $value := omit . "create" }}
{{- if kindIs "invalid" $value }}
{{- else if eq $key "resourceFilters" }}
{{- $_ := set $data $key (join " " $value) }}
{{- else if or (hasPrefix "exclude" $key) (eq $key "bucketBoundaries") }}
{{- $_ := set $data $key (join "," $value) }}
{{- else }}
{{- $_ := set $data $key (ternary $value (toJson $value) (kindIs "string" $value)) }}
{{- end }}
{{- end }}
{{- with $data }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- $config := deepCopy .Values.config }}
{{- if .Values.admissionController.certManager.enabled }}
{{- if not $config.create }}
{{- fail "cert-manager needs config.create: the ConfigMap asks for the CA's injection" }}
{{- end }}
{{- $inject := dict "cert-manager.io/inject-ca-from" (print (include "usher.namespace" .) "/" (include "usher.name" .)) }}
{{- $_ := set $config "webhookAnnotations" (merge $inject ($config.webhookAnnotations | default dict)) }}
{{- end }}
{{- range $suffix, $settings := dict "" $config "-metrics" .Values.metricsConfig }}
{{- if $settings.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "usher.metadata" (list $ $suffix) | nindent 2 }}
{{- include "usher.settings" $settings }}
{{- end }}
{{- end }}
