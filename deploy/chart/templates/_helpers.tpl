{{- define "usher.name" -}}
{{ .Values.fullnameOverride }}
{{- end }}

{{- define "usher.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- define "usher.labels" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/part-of: {{ include "usher.name" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with .Values.customLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). Argo CD rewrites the `instance` label, so selectors do without it. */}}
{{- define "usher.selector" -}}
app.kubernetes.io/part-of: {{ include "usher.name" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list ROOT SUFFIX), for an object without a namespace. */}}
{{- define "usher.clusterMetadata" -}}
name: {{ include "usher.name" (first .) }}{{ last . }}
labels:
  {{- include "usher.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Takes (list ROOT SUFFIX). It ends in the labels, so that a caller can add more. */}}
{{- define "usher.metadata" -}}
namespace: {{ include "usher.namespace" (first .) }}
{{ include "usher.clusterMetadata" . }}
{{- end }}

{{/* The Secret that holds the serving certificate; empty if usher makes its own. */}}
{{- define "usher.tlsSecret" -}}
{{- with .Values.admissionController }}
{{- if and .certManager.enabled .existingTlsSecret }}
{{- fail "set admissionController.certManager.enabled or admissionController.existingTlsSecret, not both" }}
{{- end }}
{{- ternary (print (include "usher.name" $) "-tls") .existingTlsSecret .certManager.enabled }}
{{- end }}
{{- end }}
