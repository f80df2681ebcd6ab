{{- $argocd := include "gitops-check.argocdNamespace" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "gitops-check.name" . }}
  labels:
    {{- include "gitops-check.labels" . | nindent 4 }}
  annotations:
    gitops-check/argocd-namespace: {{ $argocd | quote }}
    {{- if .Values.certificate.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "gitops-check.name" . }}
    {{- end }}
webhooks:
  - name: applications.gitops-check.internal
    {{- include "gitops-check.call" . | nindent 4 }}
    failurePolicy: {{ .Values.failurePolicy }}
    # An admitted Application leaves a claim for the other replicas to see.
    sideEffects: NoneOnDryRun
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      # Applications have no status subresource, so most UPDATEs are Argo CD writing their status.
      - name: spec-changes
        expression: >-
          request.operation == 'CREATE' ||
          (has(object.spec) ? !has(oldObject.spec) || object.spec != oldObject.spec : has(oldObject.spec))
      - name: not-terminating
        expression: >-
          !has(object.metadata.deletionTimestamp)
      - name: not-exempt
        expression: >-
          !(request.namespace == {{ toJson $argocd }} && has(object.metadata.name) &&
          object.metadata.name in {{ .Values.exemptApplications | default (list .Release.Name) | toJson }})
  - name: self-prune.gitops-check.internal
    {{- include "gitops-check.call" . | nindent 4 }}
    # Whatever becomes of the webhook, Applications can be deleted.
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications]
        operations: [DELETE]
        scope: Namespaced
    matchConditions:
      - name: not-terminating
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      # Outside Argo CD's namespace, an Application's instance name is namespace_name.
      - name: tracks-itself
        expression: >-
          [(request.namespace == {{ toJson $argocd }} ? '' : request.namespace + '_') + oldObject.metadata.name].exists(own,
          has(oldObject.metadata.annotations) && 'argocd.argoproj.io/tracking-id' in oldObject.metadata.annotations &&
          oldObject.metadata.annotations['argocd.argoproj.io/tracking-id'].startsWith(own + ':') ||
          has(oldObject.metadata.labels) && {{ toJson .Values.instanceLabels }}.exists(key,
          key in oldObject.metadata.labels && oldObject.metadata.labels[key] == own))
  # These two guard what Applications depend on. They always fail open, so that no outage of the webhook can keep
  # anyone from narrowing a project.
  - name: appprojects.gitops-check.internal
    {{- include "gitops-check.call" . | nindent 4 }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [appprojects]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    matchConditions:
      - name: of-this-argocd
        expression: request.namespace == {{ toJson $argocd }}
      # AppProjects have no status subresource either. Their labels choose the global projects that they inherit from.
      - name: spec-or-labels-change
        expression: >-
          request.operation != 'UPDATE' ||
          (has(object.spec) ? !has(oldObject.spec) || object.spec != oldObject.spec : has(oldObject.spec)) ||
          (has(object.metadata.labels) ? !has(oldObject.metadata.labels) ||
          object.metadata.labels != oldObject.metadata.labels : has(oldObject.metadata.labels))
      - name: not-terminating
        expression: >-
          request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp)
  - name: applicationsets.gitops-check.internal
    {{- include "gitops-check.call" . | nindent 4 }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applicationsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: spec-changes
        expression: >-
          request.operation == 'CREATE' ||
          (has(object.spec) ? !has(oldObject.spec) || object.spec != oldObject.spec : has(oldObject.spec))
      - name: not-terminating
        expression: >-
          !has(object.metadata.deletionTimestamp)
