{{- if .Values.alerts.enabled }}
{{- $own := printf "namespace=%q, service=%q" .Release.Namespace (include "gitops-check.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: gitops-check
      rules:
        - alert: GitopsCheckDown
          expr: absent(gitops_check_ready{ {{- $own -}} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No gitops-check replica is ready. Run kubectl gitops-check doctor.
        - alert: GitopsCheckUnreachable
          expr: >-
            sum(increase(apiserver_admission_webhook_fail_open_count{name="applications.gitops-check.internal"}[10m])) > 0
            or sum(increase(apiserver_admission_webhook_rejection_count{name="applications.gitops-check.internal",
            error_type="calling_webhook_error"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: The API server's calls to gitops-check fail. Run kubectl gitops-check doctor.
        - alert: GitopsCheckOftenUnverified
          expr: >-
            sum(rate(gitops_check_admissions_total{ {{- $own }}, outcome="unverified"}[30m]))
            > 0.25 * sum(rate(gitops_check_admissions_total{ {{- $own }}, outcome!="skipped"}[30m]))
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Over a quarter of Applications are admitted unchecked. The webhook's log says why.
        - alert: GitopsCheckCertificateExpiring
          expr: >-
            min(gitops_check_certificate_expiry_timestamp_seconds{ {{- $own -}} }) - time()
            < {{ div .Values.certificate.lifetimeSeconds 10 }}
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The certificate of gitops-check is not being renewed.
        {{- if .Values.auditSeconds }}
        - alert: GitopsCheckAuditStalled
          expr: >-
            time() - max(gitops_check_audit_finished_timestamp_seconds{ {{- $own -}} })
            > {{ add (mul .Values.auditSeconds 3) 3600 }}
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: gitops-check has not finished an audit for a long time.
        - alert: GitopsCheckApplicationBroken
          expr: max by (project, application, rule) (gitops_check_audit_broken{ {{- $own }}, state="error"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: {{ "{{ $labels.application }} fails {{ $labels.rule }}. Its Events have the cause." | quote }}
        {{- end }}
{{- end }}
