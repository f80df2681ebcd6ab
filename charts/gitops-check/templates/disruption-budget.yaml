apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gitops-check.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A replica that is not ready must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "gitops-check.selector" . | nindent 6 }}
