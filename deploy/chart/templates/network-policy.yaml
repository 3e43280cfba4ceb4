{{- with .Values.admissionController.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "usher.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: {{ include "usher.name" $ }}
  policyTypes: [Ingress]
  ingress:
  - ports:
    - port: https
      protocol: TCP
    {{- with .ingressFrom }}
    from:
      {{- toYaml . | nindent 4 }}
    {{- end }}
  - ports:
    - port: metrics
      protocol: TCP
{{- end }}
{{- end }}
