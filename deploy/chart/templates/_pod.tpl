{{/* Not empty if the image's values are still those of Kyverno, whose program cannot take usher's flags. */}}
{{- define "usher.namesKyvernosImage" }}
{{- regexFind "(^|/)kyverno$" (.Values.admissionController.container.image.repository | default "") }}
{{- end }}

{{- define "usher.image" }}
{{- $image := .Values.admissionController.container.image }}
{{- $registry := ternary $image.registry "registry.invalid" (kindIs "string" $image.registry) }}
{{- if eq $registry "registry.invalid" }}
{{- $registry = ((.Values.global).image).registry | default $registry }}
{{- end }}
{{- if include "usher.namesKyvernosImage" . }}
{{- $image = dict "repository" "usher" }}
{{- end }}
{{- list $registry $image.repository | compact | join "/" }}:{{ $image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The firewall of a private GKE cluster lets the API server reach Pods only on the ports 443 and 10250. */}}
{{- define "usher.webhookPort" }}
{{- $values := .Values.admissionController }}
{{- $isGke := or (contains "-gke" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}
{{- ($values.webhookServer).port | default (ternary 10250 9443 (and $isGke (not $values.hostNetwork))) }}
{{- end }}

{{/*
Takes (list ROOT CONTEXT). OpenShift's restricted-v2 admits only ids from the namespace's own range, so there the ones
that this chart or Kyverno's gives by default are left to OpenShift.
*/}}
{{- define "usher.securityContext" }}
{{- $context := last . | default dict }}
{{- if (first .).Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- range $field, $id := pick $context "runAsUser" "runAsGroup" "fsGroup" }}
{{- if has (int $id) (list 65532 65534) }}{{ $context = omit $context $field }}{{ end }}
{{- end }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{/* Takes `resources`. Kyverno's have no CPU limit, and the default one here must not end up below their request. */}}
{{- define "usher.resources" }}
{{- $resources := deepCopy (. | default dict) }}
{{- $request := toString ($resources.requests).cpu }}
{{- $cores := divf (trimSuffix "m" $request | float64) (ternary 1000 1 (hasSuffix "m" $request)) }}
{{- if and (eq (toString ($resources.limits).cpu) "2") (gt $cores 2.0) }}
{{- $_ := unset $resources.limits "cpu" }}
{{- end }}
{{- toYaml $resources }}
{{- end }}

{{/* The fields of the Pod's spec that come straight from values. The controller's go before the global ones. */}}
{{- define "usher.placement" }}
{{- $values := .Values.admissionController }}
{{- $global := .Values.global | default dict }}
{{- $affinity := deepCopy ($values.affinity | default dict) }}
{{- range $field, $value := pick $values "nodeAffinity" "podAffinity" "podAntiAffinity" }}
{{- $isOff := and (eq $field "podAntiAffinity") (eq (toString ($values.antiAffinity).enabled) "false") }}
{{- if and $value (not $isOff) }}{{ $_ := set $affinity $field $value }}{{ end }}
{{- end }}
{{- range $field, $value := dict
  "affinity" $affinity
  "dnsConfig" $values.dnsConfig
  "imagePullSecrets" ($values.imagePullSecrets | default $global.imagePullSecrets)
  "initContainers" $values.extraInitContainers
  "nodeSelector" (merge (dict) ($values.nodeSelector | default $global.nodeSelector | default dict) (dict "kubernetes.io/os" "linux"))
  "tolerations" ($values.tolerations | default $global.tolerations)
}}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* The CAs that replace the image's, as JSON with `data` or `volume`. */}}
{{- define "usher.caCertificates" }}
{{- $own := .Values.admissionController.caCertificates }}
{{- $global := (.Values.global).caCertificates }}
{{- dict "data" (($own).data | default ($global).data) "volume" (($own).volume | default ($global).volume) | toJson }}
{{- end }}

{{/* Takes (list ROOT ROLE), and gives JSON with `volumes` and `mounts`. */}}
{{- define "usher.volumes" }}
{{- $role := last . }}
{{- with first . }}
{{- /* Each is a volume's name, its source and its mount. */}}
{{- $own := list }}
{{- with ternary "" (include "usher.tlsSecret" .) (eq $role "background") }}
{{- $own = append $own (list "tls" (dict "secret" (dict "secretName" .)) (dict "mountPath" "/var/run/secrets/usher")) }}
{{- end }}
{{- /* Without an audience the token would be good for the API server. */}}
{{- if (.Values.apiCallToken).audience }}
{{- $token := merge (dict "path" "token") .Values.apiCallToken (dict "expirationSeconds" 3600) }}
{{- $source := dict "projected" (dict "sources" (list (dict "serviceAccountToken" $token))) }}
{{- $own = append $own (list "api-call-token" $source (dict "mountPath" "/var/run/secrets/usher-api-call")) }}
{{- end }}
{{- $authorities := include "usher.caCertificates" . | fromJson }}
{{- $bundle := dict "mountPath" "/etc/ssl/certs/ca-certificates.crt" }}
{{- if $authorities.data }}
{{- $source := dict "configMap" (dict "name" (print (include "usher.name" .) "-ca-certificates")) }}
{{- $own = append $own (list "ca-certificates" $source (set $bundle "subPath" "ca-certificates.crt")) }}
{{- else if $authorities.volume }}
{{- $own = append $own (list "ca-certificates" $authorities.volume $bundle) }}
{{- end }}
{{- $volumes := list }}
{{- $mounts := list }}
{{- range $own }}
{{- $volumes = append $volumes (merge (dict "name" (first .)) (index . 1)) }}
{{- $mounts = append $mounts (merge (dict "name" (first .) "readOnly" true) (last .)) }}
{{- end }}
{{- $values := .Values.admissionController }}
{{- dict "volumes" (concat $volumes ($values.extraVolumes | default list)) "mounts" (concat $mounts ($values.extraVolumeMounts | default list)) | toJson }}
{{- end }}
{{- end }}
