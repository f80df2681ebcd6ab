{{- define "gitops-check.name" -}}
{{- $name := ternary .Release.Name (printf "%s-gitops-check" .Release.Name) (contains "gitops-check" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "gitops-check.argocdNamespace" -}}
{{- .Values.argocdNamespace | default .Release.Namespace -}}
{{- end }}

{{- define "gitops-check.selector" -}}
app.kubernetes.io/name: gitops-check
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gitops-check.labels" -}}
{{ include "gitops-check.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Of a namespaced object with the common name. */}}
{{- define "gitops-check.metadata" -}}
name: {{ include "gitops-check.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gitops-check.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty when the webhook keeps its own certificate or a secret path. */}}
{{- define "gitops-check.registers" -}}
{{- if or .Values.callers.secretPath (not .Values.certificate.certManager.enabled) }}true{{ end -}}
{{- end }}

{{/* The webhook fills in caBundle and the secret path. Left out here, they survive every sync and upgrade. */}}
{{- define "gitops-check.call" -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: {{ include "gitops-check.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    port: {{ .Values.service.port }}
    {{- if not .Values.callers.secretPath }}
    path: /validate
    {{- end }}
{{- with .Values.namespaceSelector }}
namespaceSelector: {{ toJson . }}
{{- end }}
{{- with .Values.objectSelector }}
objectSelector: {{ toJson . }}
{{- end }}
timeoutSeconds: {{ .Values.timeoutSeconds }}
{{- end }}

{{- define "gitops-check.config" -}}
{{- $webhook := pick .Values "mode" "unverified" "readSecrets" "auditSeconds" "cacheMegabytes" -}}
{{- $_ := set $webhook "readMarkers" (not (empty .Values.readMarkers)) -}}
{{- $config := deepCopy .Values.config -}}
{{- range $key, $value := $config.webhook }}
  {{- if hasKey $webhook $key }}{{ fail (printf "set %s, not config.webhook.%s" $key $key) }}{{ end }}
  {{- $_ := set $webhook $key $value }}
{{- end }}
{{- $_ := set $config "webhook" $webhook }}
{{- toYaml (set $config "version" 1) }}
{{- end }}
