{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gitops-check.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gitops-check.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - from: {{ .from | default nil | required "networkPolicy.from must list the API server's addresses" | toJson }}
      ports: [{port: {{ $.Values.port }}, protocol: TCP}]
  {{- with .egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
