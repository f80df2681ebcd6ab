id: cluster-versions
about: A chart is told the destination's Kubernetes and API versions.
source: {}
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/templates/a.yaml: |
    <config-map a>data:
      kubernetes: {{ .Capabilities.KubeVersion.Version }}
      {{- range list "argoproj.io/v1alpha1" "argoproj.io/v1alpha1/AppProject" "apps/v1/Deployment" "example.com/v1" }}
      {{ replace "/" "_" . }}: {{ $.Capabilities.APIVersions.Has . | quote }}
      {{- end }}
---
id: cluster-too-old
about: A chart for a newer Kubernetes than the destination's.
errors: [render-failed]
source: {}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, kubeVersion: '>=1.90.0'}"}
---
id: any-namespace
about: Outside Argo CD's namespace, variables and override files use namespace_name, and the release does not.
metadata: {namespace: tenants}
spec: {project: <id>}
source: {helm: {parameters: [{name: instance, value: $ARGOCD_APP_NAME}]}}
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}], sourceNamespaces: [tenants]}
files:
  web/.argocd-source-tenants_<id>.yaml: "helm: {values: 'overridden: true'}"
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/templates/a.yaml: |
    <config-map {{ .Release.Name }}>data: {values: {{ toJson .Values | quote }}}
---
id: any-namespace-denied
about: The project does not list the Application's namespace.
errors: [project-denies-namespace]
metadata: {namespace: tenants}
source: {}
files: {web/a.yaml: <config-map a>}
---
id: scoped-repository
about: A repository that is scoped to a project is permitted there, with its login.
private: true
server: password
repositories: [{url: <repo>, project: <id>, username: <username>, password: <password>}]
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {destinations: [{server: "*", namespace: "*"}]}
spec: {project: <id>}
files: {web/a.yaml: <config-map a>}
---
id: scoped-repository-of-another
about: Another project does not get its login.
private: true
errors: [repo-missing]
server: password
repositories: [{url: <repo>, project: other, username: <username>, password: <password>}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: scoped-cluster
instance: without-tools
about: A cluster that is scoped to a project is a permitted destination there.
objects:
- apiVersion: v1
  kind: Secret
  metadata: {name: <id>, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
  stringData: {name: home, server: "https://kubernetes.default.svc", project: <id>, config: "{}"}
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {sourceRepos: ["*"], permitOnlyProjectScopedClusters: true}
spec: {project: <id>, destination: {server: null, name: home, namespace: <id>}}
files: {web/a.yaml: <config-map a>}
---
id: scoped-cluster-required
instance: without-tools
about: A project that takes only its own clusters has none.
errors: [project-denies-destination]
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}], permitOnlyProjectScopedClusters: true}
spec: {project: <id>}
files: {web/a.yaml: <config-map a>}
---
id: tracking-by-annotation
about: A null annotation stops the tracking marker from being written.
errors: [annotation-not-string]
source: {}
files: {web/a.yaml: "<config-map a>  annotations: {a: null}"}
---
id: tracking-by-annotation-null-label
about: A null label does not.
source: {}
files: {web/a.yaml: "<config-map a>  labels: {a: null}"}
---
id: tracking-by-label
instance: tuned
about: Under label tracking it does.
errors: [label-not-string]
source: {}
files: {web/a.yaml: "<config-map a>  labels: {a: null}"}
---
id: exclusions
instance: tuned
about: An excluded kind is no resource of the Application.
source: {}
files: {web/a.yaml: <config-map a>, web/b.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: b}}"}
---
id: global-projects
instance: tuned
about: A project inherits its permissions from a global one.
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: global-projects-base, namespace: argocd}
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd, labels: {inherits: base}}
  spec: {}
spec: {project: <id>}
files: {web/a.yaml: <config-map a>}
---
id: global-projects-not-selected
instance: tuned
about: A project without the label inherits nothing.
errors: [project-denies-source]
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {destinations: [{server: "*", namespace: "*"}]}
spec: {project: <id>}
files: {web/a.yaml: <config-map a>}
---
id: build-options
instance: tuned
about: Files outside the folder, and local and remote charts with the versions that the source sets.
source: {kustomize: {kubeVersion: 1.29.0, apiVersions: [example.com/v1]}}
charts:
- server: helm
  name: <id>
  version: 1.0.0
  files: &chart
    values.yaml: "{a: default}"
    templates/a.yaml: |
      <config-map {{ .Release.Name }}>data:
        values: {{ toJson .Values | quote }}
        cluster: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}
- {server: oci, name: pulled, version: 1.0.0, files: *chart}
files:
  shared/a.yaml: <config-map a>
  shared/values.yaml: "{a: shared}"
  charts/local/Chart.yaml: "{apiVersion: v2, name: local, version: 1.0.0}"
  charts/local/values.yaml: ""
  charts/local/templates/a.yaml: <config-map local>
  web/kustomization.yaml: |
    resources: [../shared/a.yaml]
    helmGlobals: {chartHome: ../charts}
    helmCharts:
    - {name: local, releaseName: local}
    - {name: <id>, repo: "<url:helm>", version: 1.0.0, releaseName: indexed, valuesFile: ../shared/values.yaml}
    - {name: pulled, repo: "oci://<host:oci>/<id>", version: 1.0.0, releaseName: pulled, valuesInline: {b: inline}}
---
id: build-options-remote-base
instance: tuned
about: A remote base stays restricted whatever the options.
errors: [render-failed]
source: {}
repos: {bases: {server: http, files: {base/kustomization.yaml: "resources: [../a.yaml]", a.yaml: <config-map a>}}}
files: {web/kustomization.yaml: 'resources: ["<repo:bases>//base"]'}
---
id: value-file-schemes
instance: tuned
about: A scheme that the instance does not allow.
errors: [render-failed]
source: {helm: {valueFiles: ["<url:web>/<id>/values.yaml"]}}
downloads: {values.yaml: "a: 1"}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: jsonnet-off
instance: tuned
about: Jsonnet files are passed over.
source: {}
files: {web/a.yaml: <config-map a>, web/main.jsonnet: "error 'never'"}
---
id: helm-off
instance: without-tools
about: A chart is read as a plain folder.
source: {helm: {releaseName: web}}
files: {web/Chart.yaml: "{name: web}", web/a.yaml: <config-map a>, web/templates/b.yaml: <config-map b>}
