{{- $name := include "usher.name" . }}
{{- $service := print $name "-svc." (include "usher.namespace" .) ".svc" }}
{{- with .Values.admissionController.certManager }}
{{- if .enabled }}
{{- if .createSelfSignedIssuer }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "usher.metadata" (list $ "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# A CA between the two, so that caBundle stays as it is when the serving certificate is renewed.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "usher.metadata" (list $ "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "usher.metadata" (list $ "-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "usher.metadata" (list $ "") | nindent 2 }}
spec:
  secretName: {{ include "usher.tlsSecret" $ }}
  dnsNames:
  - {{ $service }}
  - {{ $service }}.cluster.local
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    size: 256
  issuerRef:
    {{- if .createSelfSignedIssuer }}
    kind: Issuer
    name: {{ $name }}-ca
    {{- else }}
    group: {{ .issuerRef.group }}
    kind: {{ .issuerRef.kind }}
    name: {{ required "admissionController.certManager.issuerRef.name is needed without the self-signed issuer" .issuerRef.name }}
    {{- end }}
{{- end }}
{{- end }}
