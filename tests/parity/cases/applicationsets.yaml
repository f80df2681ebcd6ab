# Through the whole pipeline. ../application_sets.yaml compares each generator and template feature in detail.
id: appset-directories
about: A Git directory generator, with an exclusion, gives an Application per folder.
files:
  apps/web/a.yaml: <config-map web>
  apps/api/a.yaml: <config-map api>
  apps/old/a.yaml: <config-map old>
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: <id>, namespace: argocd}
  spec:
    generators:
    - git: {repoURL: <repo>, revision: HEAD, directories: [{path: apps/*}, {path: apps/old, exclude: true}]}
    template:
      metadata: {name: "<id>-{{path.basename}}"}
      spec:
        project: default
        source: {repoURL: <repo>, path: "{{path}}"}
        destination: {server: "https://kubernetes.default.svc", namespace: <id>}
---
id: appset-matrix-patch
about: Git files feed a list through a matrix, and a templatePatch reaches Kustomize.
files:
  envs/eu.yaml: "{region: EU, tiers: [{tier: blue}, {tier: green}]}"
  web/kustomization.yaml: "resources: [a.yaml]"
  web/a.yaml: <config-map a>
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: <id>, namespace: argocd}
  spec:
    goTemplate: true
    goTemplateOptions: [missingkey=error]
    generators:
    - matrix:
        generators:
        - git: {repoURL: <repo>, revision: HEAD, files: [{path: envs/*.yaml}]}
        - list: {elements: [], elementsYaml: "{{ toJson .tiers }}"}
    template:
      metadata: {name: "<id>-{{ lower .region }}-{{ .tier }}"}
      spec:
        project: default
        source: {repoURL: <repo>, path: web}
        destination: {server: "https://kubernetes.default.svc", namespace: <id>}
    templatePatch: "spec: {source: {kustomize: {namePrefix: {{ .tier }}-}}}"
---
id: appset-missing-key
about: A misspelt parameter under missingkey=error.
errors: [render-failed]
files: {web/a.yaml: <config-map a>}
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: <id>, namespace: argocd}
  spec:
    goTemplate: true
    goTemplateOptions: [missingkey=error]
    generators: [{list: {elements: [{folder: web}]}}]
    template:
      metadata: {name: <id>-web}
      spec:
        project: default
        source: {repoURL: <repo>, path: "{{ .foldr }}"}
        destination: {server: "https://kubernetes.default.svc", namespace: <id>}
