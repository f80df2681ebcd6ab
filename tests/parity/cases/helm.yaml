id: helm-values-object
about: valuesObject keeps its types and nulls, and replaces values.
source:
  helm:
    values: "ignored: true"
    valuesObject:
      flags: {"on": true, "off": false}
      gone: null
      nested: {kept: {deep: [1, null, {a: null}]}, dropped: null}
      numbers: [0, 1.5, 123456789012, 9007199254740993, -1]
      texts: ["yes", "1e3", "0123", "null", "", "a: b", "é 😀", "two\nlines", "\u2028", "\x85", "{{ x }}"]
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/values.yaml: "{gone: 1, nested: {dropped: 1, default: 1}}"
  web/templates/a.yaml: |
    <config-map a>data:
      values: {{ toJson .Values | quote }}
      printed: {{ print .Values.numbers | quote }}
---
id: helm-parameters
about: Types, commas, lists, variables, repeats and files.
source:
  helm:
    parameters:
    - {name: number, value: "1"}
    - {name: fraction, value: "1.5"}
    - {name: text, value: "1", forceString: true}
    - {name: commas, value: 'a,b\,c'}
    - {name: list, value: "{a,b}"}
    - {name: twice, value: first}
    - {name: twice, value: last}
    - {name: 'dotted\.key', value: "--debug"}
    - {name: "items[1].name", value: x}
    - name: variables
      value: $ARGOCD_APP_NAME ${ARGOCD_APP_NAMESPACE} $ARGOCD_APP_PROJECT_NAME $$HOME $HOME $1x $ARGOCD_APP_SOURCE_PATH $
    - {name: revision, value: "r$ARGOCD_APP_REVISION $ARGOCD_APP_REVISION_SHORT $ARGOCD_APP_REVISION_SHORT_8"}
    - {name: origin, value: "$ARGOCD_APP_SOURCE_REPO_URL $ARGOCD_APP_SOURCE_TARGET_REVISION"}
    fileParameters: [{name: notes, path: ../notes.txt}]
files:
  notes.txt: "one\ntwo\n"
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/templates/a.yaml: |
    <config-map a>data: {values: {{ toJson .Values | quote }}}
---
id: helm-value-files
about: Paths from the root, globs in their order, repeats, symlinks, URLs and absent files.
source:
  helm:
    ignoreMissingValueFiles: true
    valueFiles: [/env/root.yaml, "../env/more/**/*.yaml", ../env/more/a.yaml, gone.yaml, "gone-*.yaml", link.yaml, /env/root.yaml, "<url:web>/<id>/remote.yaml", empty.yaml]
downloads: {remote.yaml: "remote: true"}
symlinks: {web/link.yaml: ../env/linked.yaml}
files:
  env/root.yaml: "{one: root, two: root, three: root, four: root}"
  env/linked.yaml: "linked: true"
  env/more/a.yaml: "{two: a}"
  env/more/b/c.yaml: "{two: c, three: c}"
  env/more/z.yaml: "{two: z, three: z, four: z}"
  web/empty.yaml: ""
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/templates/a.yaml: |
    <config-map a>data: {values: {{ toJson .Values | quote }}}
---
id: helm-glob-matches-nothing
about: A pattern must match.
errors: [value-file-missing]
source: {helm: {valueFiles: ["env-*.yaml"]}}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: helm-value-url-missing
about: ignoreMissingValueFiles does not cover a URL.
errors: [value-file-missing]
source: {helm: {ignoreMissingValueFiles: true, valueFiles: ["<url:web>/<id>/gone.yaml"]}}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: helm-release
about: The name, namespace and versions that a source can set, and what it can skip.
source:
  helm:
    version: v3
    releaseName: other
    namespace: elsewhere
    kubeVersion: v1.29.3-eks-1
    apiVersions: [example.com/v1/Odd]
    skipCrds: true
    skipTests: true
    skipSchemaValidation: true
    passCredentials: true
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"
  web/values.schema.json: '{"required": ["absent"]}'
  web/crds/a.yaml: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.example.com}}"
  web/templates/test.yaml: "<config-map test>  annotations: {helm.sh/hook: test}"
  web/templates/a.yaml: |
    <config-map {{ .Release.Name }}>  namespace: {{ .Release.Namespace }}
    data:
      kubernetes: {{ .Capabilities.KubeVersion.Version }}
      odd: {{ .Capabilities.APIVersions.Has "example.com/v1/Odd" | quote }}
      argo: {{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1" | quote }}
---
id: helm-schema
about: Values that the schema refuses.
errors: [render-failed]
source: {}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}", web/values.schema.json: '{"required": ["absent"]}'}
---
id: helm-2
about: Helm 2 is gone.
errors: [render-failed]
source: {helm: {version: v2}}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: helm-name-that-is-longer-than-the-53-characters-of-a-release
about: The release's name is not shortened.
errors: [render-failed]
source: {}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: helm-broken-inline-values
about: Inline values that are not YAML.
errors: [render-failed]
source: {helm: {values: "a: 1\n b: 2\n"}}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}"}
---
id: helm-document-without-kind
about: A template leaves a document that is no object.
errors: [render-failed]
source: {}
files: {web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0}", web/templates/a.yaml: "data: {a: b}"}
---
id: helm-dependencies
about: From a repository, a registry and a folder, with aliases, conditions and each chart's own .helmignore.
source: {}
charts:
- {server: helm, name: <id>, version: 1.0.0, files: &named {templates/a.yaml: "<config-map {{ .Chart.Name }}-{{ .Chart.Version }}>"}}
- {server: helm, name: <id>, version: 1.4.0, files: *named}
- {server: oci, name: pulled, version: 2.0.0, files: *named}
files:
  web/.helmignore: "a.yaml\n"
  web/values.yaml: "unused: {enabled: false}"
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
    dependencies:
    - {name: <id>, version: ^1.0.0, repository: "<url:helm>", alias: newest}
    - {name: <id>, version: ^1.0.0, repository: "<url:helm>", alias: unused, condition: unused.enabled}
    - {name: pulled, version: 2.0.0, repository: "oci://<host:oci>/<id>"}
    - {name: base, version: "*", repository: "file://../base"}
    - {name: inside, version: 1.0.0}
  web/charts/inside/Chart.yaml: "{apiVersion: v2, name: inside, version: 1.0.0}"
  web/charts/inside/templates/b.yaml: <config-map inside>
  base/Chart.yaml: "{apiVersion: v2, name: base, version: 0.1.0}"
  base/.helmignore: "# drafts\ndrafts/\n"
  base/templates/a.yaml: <config-map base>
  base/templates/drafts/b.yaml: <config-map draft>
---
id: helm-dependency-locked
about: A lock that Helm wrote is accepted.
source: {}
files:
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
    dependencies:
    - {name: base, version: ">=1.0.0", repository: "file://../base"}
  web/Chart.lock: |
    dependencies:
    - name: base
      repository: file://../base
      version: 1.0.0
    digest: sha256:7c9a18dd15ab7b935948125ce16226f7f61e00e6bbffba7d3bfcb24cdb5740ee
  base/Chart.yaml: "{apiVersion: v2, name: base, version: 1.0.0}"
  base/templates/a.yaml: <config-map base>
---
id: helm-dependency-lock-stale
about: The lock was written for other dependencies.
errors: [render-failed]
source: {}
files:
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
    dependencies:
    - {name: base, version: ">=0.9.0", repository: "file://../base"}
  web/Chart.lock: |
    dependencies:
    - name: base
      repository: file://../base
      version: 1.0.0
    digest: sha256:7c9a18dd15ab7b935948125ce16226f7f61e00e6bbffba7d3bfcb24cdb5740ee
  base/Chart.yaml: "{apiVersion: v2, name: base, version: 1.0.0}"
---
id: helm-dependency-vendored
about: What is in charts/ is used as it is, whatever the declaration says.
source: {}
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: base, version: 1.0.0, repository: 'file://../gone'}]}"
  web/charts/other-name/Chart.yaml: "{apiVersion: v2, name: base, version: 1.0.0}"
  web/charts/other-name/templates/a.yaml: <config-map base>
---
id: helm-dependency-version-missing
about: The repository lacks the dependency's version.
errors: [render-failed]
source: {}
charts: [{server: helm, name: <id>, version: 1.0.0, files: {}}]
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: <id>, version: 2.0.0, repository: '<url:helm>'}]}"
---
id: helm-dependency-without-version
about: A dependency that has to be built needs a version.
errors: [render-failed]
source: {}
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: base, repository: 'file://../base'}]}"
  base/Chart.yaml: "{apiVersion: v2, name: base, version: 1.0.0}"
---
id: helm-requirements
about: Helm 2's requirements.yaml still works.
source: {}
files:
  web/Chart.yaml: "{apiVersion: v1, name: web, version: 1.0.0}"
  web/requirements.yaml: "dependencies: [{name: base, version: 1.0.0, repository: 'file://../base'}]"
  base/Chart.yaml: "{apiVersion: v1, name: base, version: 1.0.0}"
  base/templates/a.yaml: <config-map base>
