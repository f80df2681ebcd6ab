apiVersion: v1
kind: Service
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "gitops-check.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.service.port }}
      targetPort: https
