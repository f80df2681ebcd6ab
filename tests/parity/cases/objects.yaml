id: object-misplaced-selector
about: The API server drops a nodeSelector that is outside the pod, whatever it holds.
sync: true
source: {}
files:
  web/a.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: a}
    spec:
      nodeSelector: {gpu: true}
      selector: {matchLabels: {app: a}}
      template:
        metadata: {labels: {app: a}}
        spec: {containers: [{name: a, image: a}]}
---
id: object-match-expression
about: A boolean among the values of a match expression.
errors: [label-not-string]
sync: true
source: {}
files:
  web/a.yaml: |
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: a}
    spec:
      selector: {matchExpressions: [{key: gpu, operator: In, values: [true]}]}
---
id: object-job-template
about: An invalid label for a CronJob's Jobs does not fail the sync.
sync: true
source: {}
files:
  web/a.yaml: |
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: a}
    spec:
      schedule: "@daily"
      jobTemplate:
        metadata: {labels: {team: two words}}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
id: object-delete-hook
about: No sync applies a PostDelete hook.
sync: true
source: {}
files:
  web/a.yaml: <config-map a>
  web/b.yaml: "<config-map b>  labels: {n1: 1}\n  annotations: {argocd.argoproj.io/hook: PostDelete}"
---
id: object-name
about: A name with a capital letter.
errors: [render-failed]
sync: true
source: {}
files: {web/a.yaml: <config-map Web>}
---
id: object-dangling-symlink
about: Helm fails on a symlink that leads nowhere, even if no template reads it.
errors: [render-failed]
source: {}
symlinks: {web/notes.txt: ../gone.txt}
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/templates/a.yaml: <config-map a>
