apiVersion: v1
kind: Service
metadata:
  {{- include "usher.metadata" (list . "-svc" (.Values.admissionController.service).annotations) | nindent 2 }}
spec:
  selector:
    {{- include "usher.selector" (list . "admission-controller") | nindent 4 }}
  ports:
  - name: https
    port: 443
    targetPort: https
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  {{- include "usher.metadata" (list . "-svc-metrics" (.Values.admissionController.metricsService).annotations) | nindent 2 }}
spec:
  # A Pod that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/part-of: {{ include "usher.name" . }}
  ports:
  - name: metrics-port
    port: 8000
    targetPort: metrics
    protocol: TCP
