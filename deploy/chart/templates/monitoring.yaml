{{- with .Values.admissionController.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  namespace: {{ .namespace | default (include "usher.namespace" $) }}
  {{- include "usher.clusterMetadata" (list $ "" .additionalAnnotations .additionalLabels) | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/part-of: {{ include "usher.name" $ }}
  namespaceSelector:
    matchNames: [{{ include "usher.namespace" $ | quote }}]
  endpoints:
  - port: metrics-port
    {{- range $field, $value := pick . "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
    {{- if $value }}
    {{- dict $field $value | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $rule := .Values.prometheusRule }}
  namespace: {{ $rule.namespace | default (include "usher.namespace" .) }}
  {{- include "usher.clusterMetadata" (list . "" $rule.additionalAnnotations $rule.additionalLabels) | nindent 2 }}
spec:
  groups:
  {{- concat (.Files.Get "files/dashboards/alerts.yaml" | fromYaml).groups ($rule.spec | default list) | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.grafana.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ .Values.grafana.namespace | default (include "usher.namespace" .) }}
  {{- include "usher.clusterMetadata" (list . "-dashboards" .Values.grafana.annotations .Values.grafana.labels) | nindent 2 }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  usher-{{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
