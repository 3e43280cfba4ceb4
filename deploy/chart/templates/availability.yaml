{{- $values := .Values.admissionController }}
{{- if not (or $values.priorityClassName (.Values.global).priorityClassName) }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "usher.clusterMetadata" (list . "") | nindent 2 }}
description: Other Pods cannot be created while the admission webhook has none.
value: 1000000000
{{- end }}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "usher.metadata" (list . "") | nindent 2 }}
spec:
  {{- with $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ . }}
  {{- else }}
  {{- $most := $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ ternary 1 $most (kindIs "invalid" $most) }}
  {{- end }}
  unhealthyPodEvictionPolicy: {{ $values.podDisruptionBudget.unhealthyPodEvictionPolicy | default "AlwaysAllow" }}
  selector:
    matchLabels:
      {{- include "usher.selector" (list . "admission-controller") | nindent 6 }}
{{- end }}
{{- with $values.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "usher.metadata" (list $ "") | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "usher.name" $ }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  {{- with .behavior }}
  behavior:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: {{ .targetCPUUtilizationPercentage }}
  {{- with .targetMemoryUtilizationPercentage }}
  - type: Resource
    resource:
      name: memory
      target:
        type: Utilization
        averageUtilization: {{ . }}
  {{- end }}
{{- end }}
{{- end }}
