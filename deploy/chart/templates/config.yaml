{{- /* Writes the settings that are not null, each in the form that its key has in Kyverno's ConfigMap. */}}
{{- define "usher.settings" }}
{{- $data := dict }}
{{- range $key, $value := . }}
{{- if kindIs "invalid" $value }}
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

{{- $config := pick (deepCopy .Values.config)
  "webhooks" "webhookAnnotations" "webhookLabels" "matchConditions"
  "excludeGroups" "excludeUsernames" "excludeRoles" "excludeClusterRoles"
  "defaultRegistry" "enableDefaultRegistryMutation" "generateSuccessEvents" "successEventActions" "maxContextSize"
}}
{{- with .Values.config }}
{{- if kindIs "slice" .resourceFilters }}
{{- $_ := set $config "resourceFilters" (include "usher.resourceFilters" $) }}
{{- else if or .resourceFiltersInclude .resourceFiltersIncludeNamespaces .resourceFiltersExclude .resourceFiltersExcludeNamespaces }}
{{- fail "config.resourceFilters is null, so there is no list to change: leave it out, and upgrade with --reset-then-reuse-values in place of --reuse-values" }}
{{- end }}
{{- end }}
{{- if .Values.admissionController.certManager.enabled }}
{{- if not .Values.config.create }}
{{- fail "cert-manager needs config.create: the ConfigMap asks for the CA's injection" }}
{{- end }}
{{- $inject := dict "cert-manager.io/inject-ca-from" (print (include "usher.namespace" .) "/" (include "usher.name" .)) }}
{{- $_ := set $config "webhookAnnotations" (merge $inject ($config.webhookAnnotations | default dict)) }}
{{- end }}
{{- $metrics := pick .Values.metricsConfig "namespaces" "metricsExposure" "bucketBoundaries" }}
{{- range list (list "" .Values.config $config) (list "-metrics" .Values.metricsConfig $metrics) }}
{{- $values := index . 1 }}
{{- if $values.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "usher.metadata" (list $ (first .) $values.annotations) | nindent 2 }}
{{- include "usher.settings" (last .) }}
{{- end }}
{{- end }}

{{- with (include "usher.caCertificates" . | fromJson).data }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "usher.metadata" (list $ "-ca-certificates") | nindent 2 }}
data:
  ca-certificates.crt: {{ quote . }}
{{- end }}

{{- range $name, $login := .Values.imagePullSecrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- set (include "usher.metadata" (list $ "") | fromYaml) "name" $name | toYaml | nindent 2 }}
type: kubernetes.io/dockerconfigjson
data:
  {{- $auth := print $login.username ":" $login.password | b64enc }}
  .dockerconfigjson: {{ dict "auths" (dict $login.registry (dict "auth" $auth)) | toJson | b64enc }}
{{- end }}
