{{/*
The flags of `usher serve`. Any value may be missing: Helm drops one that is set to null, and `--reuse-values` brings
none that is newer than the release. Its flag is then left out, and usher's default holds.
*/}}

{{/* The features of reportsController.featuresOverride that are about reports alone. */}}
{{- define "usher.reportFeatures" -}}
aggregateReports backgroundScan mutatingAdmissionPolicyReports policyReports reporting validatingAdmissionPolicyReports
{{- end }}

{{/* `features` with the controllers' overrides, as JSON. */}}
{{- define "usher.features" }}
{{- $ofReports := dict }}
{{- range $name, $feature := .Values.reportsController.featuresOverride }}
{{- if has $name (include "usher.reportFeatures" $ | splitList " ") }}
{{- $_ := set $ofReports $name $feature }}
{{- end }}
{{- end }}
{{- $ofAdmission := .Values.admissionController.featuresOverride | default dict }}
{{- mergeOverwrite (deepCopy .Values.features) (deepCopy $ofReports) (deepCopy $ofAdmission) | toJson }}
{{- end }}

{{/* Every controller's extraArgs as JSON, by the paths of their values. Of two for one flag, the later counts. */}}
{{- define "usher.extraArgs" }}
{{- $all := list }}
{{- range list "cleanupController" "backgroundController" "reportsController" }}
{{- $all = append $all (list . (index $.Values .).extraArgs) }}
{{- end }}
{{- append $all (list "admissionController.container" .Values.admissionController.container.extraArgs) | toJson }}
{{- end }}

{{/* Takes a flag's name, and gives it back if it is spelt as usher's are. None of Kyverno's has a hyphen. */}}
{{- define "usher.ownFlag" }}
{{- regexFind "^([a-z]+(-[a-z]+)+|cluster|context|gatekeeper|kubeconfig|listen|name|namespace|openreports|record|role|shadow|workers)$" . }}
{{- end }}

{{/* Takes a map of switches, and gives the names of those that are on. */}}
{{- define "usher.switchedOn" }}
{{- $on := list }}
{{- range $name, $isOn := . }}
{{- if $isOn }}{{ $on = append $on $name }}{{ end }}
{{- end }}
{{- join "," $on }}
{{- end }}

{{/* Takes (list ROOT ROLE), and gives a YAML list. */}}
{{- define "usher.args" }}
{{- $role := last . }}
{{- with first . }}
{{- $values := .Values.admissionController }}
{{- $features := include "usher.features" . | fromJson }}
{{- $tlsSecret := ternary "" (include "usher.tlsSecret" .) (eq $role "background") }}
{{- $exceptions := $features.policyExceptions | default dict }}
{{- $pullSecrets := concat (keys (.Values.imagePullSecrets | default dict) | sortAlpha) (.Values.existingImagePullSecrets | default list) }}
{{- $flags := dict
  "role" $role
  "shadow" .Values.shadow
  "name" (include "usher.name" .)
  "namespace" "$(POD_NAMESPACE)"
  "listen" (print $values.listenHost ":" (include "usher.webhookPort" .))
  "metrics-listen" (print $values.listenHost ":" $values.metering.port)
  "drain-delay" (print $values.drainSeconds "s")
  "log-format" ($features.logging).format
  "log-level" (ternary "debug" nil (ge (int ($features.logging).verbosity) 4))
  "omit-events" ($features.omitEvents).eventTypes
  "admission-reports" ($features.admissionReports).enabled
  "background-scan" ($features.backgroundScan).enabled
  "background-scan-interval" ($features.backgroundScan).backgroundScanInterval
  "validating-admission-policy-reports" ($features.validatingAdmissionPolicyReports).enabled
  "mutating-admission-policy-reports" ($features.mutatingAdmissionPolicyReports).enabled
  "report-budget" .Values.reportsController.budget
  "openreports" (.Values.openreports).enabled
  "exclude-bootstrap-resources" ($features.excludeBootstrapResources).enabled
  "force-failure-policy-ignore" ($features.forceFailurePolicyIgnore).enabled
  "api-call-timeout" ($features.globalContext).apiCallTimeout
  "max-api-call-response-length" (($features.globalContext).maxApiCallResponseLength | default nil)
  "max-global-context-entries" ($features.globalContext).maxGlobalContextEntries
  "api-call-token" (ternary nil "/var/run/secrets/usher-api-call/token" (empty (.Values.apiCallToken).audience))
  "allow-namespaced-http" ($features.httpCalls).allowInNamespacedPolicies
  "http-blocklist" ($features.httpCalls).blocklist
  "http-allowlist" ($features.httpCalls).allowlist
  "allow-insecure-registry" ($features.registryClient).allowInsecure
  "registry-credential-helpers" ($features.registryClient).credentialHelpers
  "image-pull-secrets" $pullSecrets
}}
{{- if eq (toJson ($features.registryClient).credentialHelpers) "[]" }}
{{- $_ := set $flags "registry-credential-helpers" "default" }}
{{- end }}
{{- if (.Values.gatekeeper).enabled }}
{{- $own := .Values.gatekeeper }}
{{- $_ := merge $flags (dict "gatekeeper" true "gatekeeper-namespace" $own.namespace "gatekeeper-operations" $own.operations "gatekeeper-exempt-namespaces" $own.exemptNamespaces) }}
{{- end }}
{{- if ($features.tuf).enabled }}
{{- $tuf := $features.tuf }}
{{- $_ := merge $flags (dict "enable-tuf" true "tuf-mirror" $tuf.mirror "tuf-root" $tuf.root "tuf-root-raw" $tuf.rootRaw) }}
{{- end }}
{{- if $tlsSecret }}
{{- $_ := set $flags "tls-cert" "/var/run/secrets/usher/tls.crt" }}
{{- $_ := set $flags "tls-key" "/var/run/secrets/usher/tls.key" }}
{{- $_ := set $flags "tls-ca" (ternary nil "/var/run/secrets/usher/ca.crt" (empty $values.existingTlsSecret)) }}
{{- end }}
{{- if eq (toString .Values.cleanupController.enabled) "false" }}
{{- $_ := set $flags "ttl-cleanup" false }}
{{- end }}

{{- $writesReports := not (has false (list .Values.reportsController.enabled ($features.policyReports).enabled ($features.aggregateReports).enabled)) }}
{{- $reporting := $features.reporting | default dict }}
{{- $rules := omit $reporting "allowedResults" }}
{{- range list "generate" "imageVerify" "mutate" "mutateExisting" "validate" }}
{{- $_ := set $rules . (ne (toString (get $rules .)) "false") }}
{{- end }}
{{- if has false (values $rules) }}
{{- $_ := set $flags "report-rules" (include "usher.switchedOn" $rules) }}
{{- $writesReports = and $writesReports (has true (values $rules)) }}
{{- end }}
{{- with $reporting.allowedResults }}
{{- $_ := set $flags "report-results" (include "usher.switchedOn" .) }}
{{- $writesReports = and $writesReports (has true (values .)) }}
{{- end }}
{{- if not $writesReports }}
{{- $_ := set $flags "admission-reports" false }}
{{- $_ := set $flags "background-scan" false }}
{{- end }}

{{- $counterparts := .Files.Get "files/kyverno-flags.yaml" | fromYaml }}
{{- $own := dict }}
{{- range include "usher.extraArgs" . | fromJsonArray }}
{{- range $flag, $value := last . }}
{{- /* Go has several spellings of true and false, and Kyverno allows spaces in a list. */}}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) | nospace }}
{{- $text = ternary (lower $text) $text (has (lower $text) (list "true" "false")) }}
{{- if include "usher.ownFlag" $flag }}
{{- $_ := set $own $flag $value }}
{{- else if or (not $value) (eq $text "0") }}
{{- /* Kyverno's chart leaves such a flag out too, and a limit of 0 means none there. */}}
{{- else if eq $flag "enablePolicyException" }}
{{- $_ := set $exceptions "enabled" (eq $text "true") }}
{{- else if eq $flag "exceptionNamespace" }}
{{- $_ := set $exceptions "namespace" $value }}
{{- else if hasKey $counterparts $flag }}
{{- $_ := set $flags (get $counterparts $flag) $text }}
{{- end }}
{{- end }}
{{- end }}
{{- if $exceptions.enabled }}
{{- $_ := set $flags "exception-namespace" ($exceptions.namespace | default "$(POD_NAMESPACE)") }}
{{- $_ := set $flags "tenant-exceptions" $exceptions.tenants }}
{{- end }}
{{- /* Kyverno gives these as durations, and usher takes seconds. */}}
{{- $start := toDate "2006" "2000" }}
{{- range $flag, $duration := pick $flags "background-scan-interval" "image-cache-ttl" }}
{{- if $duration }}
{{- $_ := set $flags $flag (sub (mustDateModify $duration $start | unixEpoch) (unixEpoch $start) | default nil) }}
{{- end }}
{{- end }}
{{- range $flag, $value := $own }}
{{- $_ := set $flags $flag $value }}
{{- end }}

{{- $args := list "serve" "--cluster" }}
{{- $takeBool := list "admission-reports" "background-scan" "mutating-admission-policy-reports" "ttl-cleanup" "validating-admission-policy-reports" }}
{{- range $flag, $value := omit $flags "cluster" }}
{{- if kindIs "slice" $value }}{{ $value = join "," $value }}{{ end }}
{{- if and (kindIs "bool" $value) (not (has $flag $takeBool)) }}
{{- if $value }}{{ $args = append $args (print "--" $flag) }}{{ end }}
{{- else if not (has (toJson $value) (list "null" "\"\"")) }}
{{- $args = append $args (print "--" $flag "=" (ternary $value (toJson $value) (kindIs "string" $value))) }}
{{- end }}
{{- end }}
{{- toYaml $args }}
{{- end }}
{{- end }}
