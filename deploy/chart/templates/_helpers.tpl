{{- define "usher.name" -}}
{{ .Values.fullnameOverride | default "usher" }}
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

{{/*
Takes (list ROOT SUFFIX), and after them perhaps ANNOTATIONS and LABELS, for an object without a namespace. Every object
has an annotation: for one without, client-side and server-side apply record different configurations.
*/}}
{{- define "usher.clusterMetadata" -}}
name: {{ include "usher.name" (first .) }}{{ index . 1 }}
annotations:
  {{- merge (dict "kubernetes.io/description" "Part of the usher admission gateway") (slice . 2 | first | default dict) | toYaml | nindent 2 }}
labels:
  {{- merge (dict) (slice (append . nil) 3 | first | default dict) (include "usher.labels" (first .) | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes the same. */}}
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

{{/* The Deployments, by the suffix of their name: each has an account, and a `--role` that says what it does. */}}
{{- define "usher.roles" -}}
{{- if .Values.shadow }}
"": admission
{{- else if .Values.backgroundController.separate }}
"": admission
"-background": background
{{- else }}
"": all
{{- end }}
{{- end }}
