{{- if .Values.certificate.certManager.enabled }}
{{- $name := include "gitops-check.name" . }}
{{- $issuer := .Values.certificate.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ $issuer | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not $issuer }}
---
# A lasting CA, so that caBundle stays right while a renewed certificate is on its way to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops-check.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops-check.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
