id: directory-globs
about: The * of include crosses folders, braces alternate, and exclude wins.
source: {directory: {recurse: true, include: "{*.yaml,*.json}", exclude: "skip/*"}}
files:
  web/a.yaml: <config-map a>
  web/.hidden.yaml: <config-map hidden>
  web/b.yml: <config-map b>
  web/UPPER.YAML: <config-map upper>
  web/deep/er/c.yaml: <config-map c>
  web/deep/d.json: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "d"}}'
  web/skip/e.yaml: <config-map e>
  web/marked.yaml: "# +argocd:skip-file-rendering\n<config-map marked>"
---
id: directory-dialect
about: Scalars, merges and repeated keys are read as Argo CD reads them, and other YAML is passed over.
source: {}
files:
  web/values.yaml: "replicas: 3\n"
  web/broken.yaml: "a: [\n"
  web/empty.yaml: ""
  web/latin1.yaml: !!binary IyBjYWbpCmFwaVZlcnNpb246IHYxCmtpbmQ6IENvbmZpZ01hcAptZXRhZGF0YToge25hbWU6IGxhdGluMX0K
  web/odd.yaml: |
    ---
    # nothing
    ---
    apiVersion: example.com/v1
    kind: Odd
    metadata: {name: odd}
    spec:
      values: [y, No, on, 017, 0o17, 0x1F, 1_000, 1.10, ~, "yes", 12:30, 2024-01-02, 1.2.3, =, yEs]
      on: 1
      twice: 1
      twice: 2
      base: &base {a: 1}
      merged: {<<: *base, b: 2}
    ---
    apiVersion: v1
    kind: List
    items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]
    ---
    apiVersion: v1
    kind: List
    items: null
---
id: directory-document-without-kind
about: A document with no kind after a good one.
errors: [render-failed]
source: {}
files: {web/a.yaml: "<config-map a>---\nreplicas: 3\n"}
---
id: directory-json-without-kind
about: Any JSON file is taken for an object.
errors: [render-failed]
source: {}
files: {web/a.yaml: <config-map a>, web/package.json: '{"name": "web"}'}
---
id: directory-json-array
about: A JSON file holds one object.
errors: [render-failed]
source: {}
files: {web/a.json: '[{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}]'}
---
id: directory-symlinks
about: A symlink to a file is followed; one to a folder, or to nothing, is not.
source: {directory: {recurse: true}}
files: {web/a.yaml: <config-map a>, shared/b.txt: <config-map b>, shared/more/c.yaml: <config-map c>}
symlinks: {web/b.yaml: ../shared/b.txt, web/more: ../shared/more, web/gone.yaml: nothing.yaml}
---
id: directory-path-is-a-symlink
about: Argo CD does not look inside a path that is itself a symlink.
source: {}
files: {real/a.yaml: <config-map a>}
symlinks: {web: real}
---
id: directory-symlink-out
about: A symlink that leaves the repository, far from the path.
errors: [render-failed]
source: {}
files: {web/a.yaml: <config-map a>}
symlinks: {docs/up: ../../elsewhere}
---
id: directory-wrong-case
about: Letter case matters in a path.
errors: [path-missing]
source: {path: Web}
files: {web/a.yaml: <config-map a>}
---
id: jsonnet-arguments
about: Variables and arguments, as strings and as code, and the last library first.
source:
  directory:
    jsonnet:
      extVars: [{name: who, value: $ARGOCD_APP_NAME}, {name: count, value: "1 + 1", code: true}]
      tlas: [{name: text, value: "1"}, {name: list, value: "[1, true]", code: true}]
      libs: [first, second]
files:
  first/lib.libsonnet: "'first'"
  second/lib.libsonnet: "(import 'inner.libsonnet') + '!'"
  second/inner.libsonnet: "'second'"
  web/notes.txt: "héllo\n"
  web/main.jsonnet: |
    function(text, list) [{
      apiVersion: 'example.com/v1', kind: 'Odd', metadata: { name: std.extVar('who') },
      spec: { count: std.extVar('count'), text: text, list: list, lib: import 'lib.libsonnet', notes: importstr "notes.txt" },
    }]
---
id: jsonnet-missing-import
about: An import that does not exist.
errors: [render-failed]
source: {}
files: {web/main.jsonnet: "import 'gone.libsonnet'"}
---
id: jsonnet-map-of-objects
about: A map of objects is not an object.
errors: [render-failed]
source: {}
files: {web/main.jsonnet: "{ a: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } } }"}
