{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "gitops-check.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      # Prometheus sends no credential here, and the CA changes with each rotation.
      tlsConfig: {insecureSkipVerify: true}
{{- end }}
