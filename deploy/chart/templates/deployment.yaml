{{- range $suffix, $role := include "usher.roles" . | fromYaml }}
{{- with $ }}
{{- $admits := ne $role "background" }}
{{- /* The background Pods are like the others, but for what `backgroundController` says. */}}
{{- $values := deepCopy .Values.admissionController }}
{{- if not $admits }}
{{- $_ := set $values "replicas" .Values.backgroundController.replicas }}
{{- $_ := set $values "hostNetwork" false }}
{{- $_ := set $values.autoscaling "enabled" false }}
{{- $_ := set $values.container "resources" .Values.backgroundController.resources }}
{{- end }}
{{- $selector := include "usher.selector" (list . (ternary "admission-controller" "background-controller" $admits)) }}
{{- $storage := include "usher.volumes" (list . $role) | fromJson }}
{{- $annotations := deepCopy ($values.annotations | default dict) }}
{{- /* Helm's notes say the same, but `helm template` and Argo CD show none. */}}
{{- with include "usher.ignoredValues" . | fromJson }}
{{- $_ := set $annotations "usher/ignored-values" (toYaml .) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "usher.metadata" (list . $suffix $annotations $values.labels) | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ ternary (ternary 3 2 $admits) $values.replicas (kindIs "invalid" $values.replicas) }}
  {{- end }}
  {{- if not (kindIs "invalid" $values.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ $values.revisionHistoryLimit }}
  {{- end }}
  {{- if $admits }}
  # Time for the Service to reach a new Pod, and at the first start for the webhooks to be written after that.
  minReadySeconds: 5
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # On the host's network a new Pod may need the ports of an old one.
      maxSurge: {{ ternary 0 1 $values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 $values.hostNetwork }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) ($values.podLabels | default dict) (include "usher.labels" . | fromYaml) | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "usher.name" . }}{{ $suffix }}
      priorityClassName: {{ $values.priorityClassName | default (.Values.global).priorityClassName | default (include "usher.name" .) }}
      # The drain, then the longest time that the API server waits for a webhook.
      terminationGracePeriodSeconds: {{ add $values.drainSeconds 35 }}
      securityContext:
        {{- include "usher.securityContext" (list . $values.podSecurityContext) | nindent 8 }}
      {{- if $values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with $values.dnsPolicy | default (ternary "ClusterFirstWithHostNet" "" $values.hostNetwork) }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- include "usher.placement" . | trim | nindent 6 }}
      topologySpreadConstraints:
      {{- with $values.topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- $selector | nindent 12 }}
      {{- end }}
      {{- end }}
      containers:
      - name: usher
        image: {{ include "usher.image" . | quote }}
        imagePullPolicy: {{ $values.container.image.pullPolicy | default "IfNotPresent" }}
        args:
        {{- include "usher.args" (list . $role) | nindent 8 }}
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        {{- with concat ((.Values.global).extraEnvVars | default list) ($values.container.extraEnvVars | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - name: https
          containerPort: {{ include "usher.webhookPort" . }}
          protocol: TCP
        - name: metrics
          containerPort: {{ $values.metering.port }}
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /health/readiness
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
        livenessProbe:
          httpGet:
            path: /health/liveness
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          {{- include "usher.resources" $values.container.resources | nindent 10 }}
        securityContext:
          {{- include "usher.securityContext" (list . $values.container.securityContext) | nindent 10 }}
        {{- with $storage.mounts }}
        volumeMounts:
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $values.extraContainers }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- with $storage.volumes }}
      volumes:
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
{{- end }}
