{{/* The values that are set and have no meaning in usher, as JSON: a list of paths for each reason. */}}
{{- define "usher.ignoredValues" }}
{{- $values := merge (dict "features" (include "usher.features" . | fromJson)) (omit .Values "features") }}
{{- $found := list }}

{{- range $group := .Files.Get "files/ignored-values.yaml" | fromYamlArray }}
{{- range $under := $group.under | default (list "") }}
{{- range $entry := $group.values }}
{{- $parts := list $under $entry | compact | join "." | split "=" }}
{{- $value := $values }}
{{- range splitList "." $parts._0 }}
{{- $value = ternary $value dict (kindIs "map" $value) }}
{{- $value = get $value . }}
{{- end }}
{{- if not (has (toJson $value | trimAll "\"") (list "" "null" "{}" "[]" $parts._1)) }}
{{- $found = append $found (list $group.why $parts._0) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- $counterparts := .Files.Get "files/kyverno-flags.yaml" | fromYaml }}
{{- range $pair := include "usher.extraArgs" . | fromJsonArray }}
{{- range $flag, $_ := last $pair }}
{{- if not (or (include "usher.ownFlag" $flag) (hasKey $counterparts $flag)) }}
{{- $found = append $found (list "usher has no such flag" (print (first $pair) ".extraArgs." $flag)) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $name, $_ := .Values.reportsController.featuresOverride }}
{{- if not (has $name (include "usher.reportFeatures" $ | splitList " ")) }}
{{- $found = append $found (list "it would hold for admission too; set it under features" (print "reportsController.featuresOverride." $name)) }}
{{- end }}
{{- end }}

{{- if include "usher.namesKyvernosImage" . }}
{{- range $field, $value := pick .Values.admissionController.container.image "repository" "tag" }}
{{- if $value }}
{{- $found = append $found (list "that is Kyverno's image" (print "admissionController.container.image." $field)) }}
{{- end }}
{{- end }}
{{- end }}

{{- if not .Values.backgroundController.separate }}
{{- range $field, $value := (.Values.backgroundController.rbac).serviceAccount | default dict }}
{{- if and $value (eq $field "annotations") }}
{{- $found = append $found (list "there is no such account without backgroundController.separate" "backgroundController.rbac.serviceAccount.annotations") }}
{{- end }}
{{- end }}
{{- end }}

{{- $byReason := dict }}
{{- range $found }}
{{- $_ := set $byReason (first .) (append (get $byReason (first .) | default list) (last .) | sortAlpha) }}
{{- end }}
{{- toJson $byReason }}
{{- end }}
