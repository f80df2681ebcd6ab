{{- /* `helm upgrade --reuse-values` from a release without this value leaves it out. */}}
{{- if (.Values.dashboard).enabled }}
{{- $name := include "gitops-check.name" . }}
{{- $own := printf "namespace=%q, service=%q" .Release.Namespace $name }}
{{- $dashboard := .Files.Get "files/dashboard.yaml" | replace "OWN" $own | fromYaml }}
{{- $_ := set $dashboard "title" (printf "gitops-check (%s/%s)" .Release.Namespace $name) }}
{{- $_ := set $dashboard "uid" (printf "gitops-check-%s" (sha256sum $own | trunc 12)) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "gitops-check.labels" . | nindent 4 }}
    {{- .Values.dashboard.labels | default (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{ .Release.Namespace }}-{{ $name }}.json: {{ toJson $dashboard | quote }}
{{- end }}
