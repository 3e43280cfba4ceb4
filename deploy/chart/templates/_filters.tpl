{{/*
Takes (list ROOT FILTER), and expands the filter's templates. Those of Kyverno's chart give the names of usher's objects.
They are replaced and not defined, because a definition would also reach a Kyverno chart under the same parent.
*/}}
{{- define "usher.expandFilter" }}
{{- $root := first . }}
{{- $filter := last . }}
{{- if contains "{{" $filter }}
{{- $name := include "usher.name" $root }}
{{- range list
  (list "namespace" (include "usher.namespace" $root))
  (list "config.metricsConfigMapName" (print $name "-metrics"))
  (list "[a-z]+-controller.serviceName" (print $name "-svc"))
  (list "(name|fullname|config.configMapName|admission-controller.[A-Za-z]+)" $name)
  (list "[a-z]+-controller.[A-Za-z]+" (print $name "-background"))
}}
{{- $filter = regexReplaceAllLiteral (printf `(template|include)\s+"kyverno\.%s"\s+[.$]` (first .)) $filter (quote (last .)) }}
{{- end }}
{{- $filter = tpl $filter $root }}
{{- end }}
{{- trim $filter }}
{{- end }}

{{/* The ConfigMap's resourceFilters, with what the other four values of that name add and remove. */}}
{{- define "usher.resourceFilters" }}
{{- $config := .Values.config }}
{{- $unwanted := list }}
{{- range $config.resourceFiltersExclude }}
{{- /* Kyverno wrote `Node/*` before it wrote `Node/?*`, and either removes the other. */}}
{{- $unwanted = append $unwanted (include "usher.expandFilter" (list $ .) | nospace | replace "/?*" "/*") }}
{{- end }}
{{- $filters := list }}
{{- range $config.resourceFilters }}
{{- $filter := include "usher.expandFilter" (list $ .) }}
{{- $plain := $filter | nospace | replace "/?*" "/*" }}
{{- $namespace := (trimAll "[]" $plain | split ",")._1 }}
{{- if not (or (has $plain $unwanted) (has $namespace ($config.resourceFiltersExcludeNamespaces | default list))) }}
{{- $filters = append $filters $filter }}
{{- end }}
{{- end }}
{{- range $config.resourceFiltersInclude }}
{{- $filters = append $filters (include "usher.expandFilter" (list $ .)) }}
{{- end }}
{{- range $config.resourceFiltersIncludeNamespaces }}
{{- $filters = append $filters (include "usher.expandFilter" (list $ (printf "[*/*,%s,*]" .))) }}
{{- end }}
{{- uniq $filters | join " " }}
{{- end }}
