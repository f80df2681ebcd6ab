id: kustomize-fields
about: Every field that edits the kustomization.
source:
  kustomize:
    namePrefix: a-
    nameSuffix: -z
    namespace: <id>-other
    images: ["nginx=example.com/nginx:$ARGOCD_APP_NAME", "redis:7"]
    replicas: [{name: web, count: 3}]
    commonLabels: {team: $ARGOCD_APP_NAME, number: "1"}
    forceCommonLabels: true
    commonAnnotations: {link: "https://example.com/$ARGOCD_APP_NAME", owner: new}
    forceCommonAnnotations: true
    commonAnnotationsEnvsubst: true
    patches:
    - target: {kind: Deployment}
      patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'
    - path: patch.yaml
    components: [../parts/one, ../parts/gone]
    ignoreMissingComponents: true
files:
  web/kustomization.yaml: |
    resources: [web.yaml]
    commonLabels: {team: old}
    commonAnnotations: {owner: old}
    images: [{name: redis, newName: example.com/redis}]
  web/patch.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 5}}"
  web/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {template: {spec: {containers: [{name: a, image: nginx}, {name: b, image: redis}]}}}
  parts/one/kustomization.yaml: "{kind: Component, resources: [a.yaml]}"
  parts/one/a.yaml: <config-map part>
---
id: kustomize-labels-without-selector
about: Labels in templates but not in selectors, and annotations with no variables.
source:
  kustomize:
    commonLabels: {team: shop}
    labelWithoutSelector: true
    labelIncludeTemplates: true
    commonAnnotations: {raw: $ARGOCD_APP_NAME}
files:
  web/kustomization.yml: "resources: [web.yaml]"
  web/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {a: b}}
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
---
id: kustomize-label-already-there
about: A label that the kustomization has needs force.
errors: [render-failed]
source: {kustomize: {commonLabels: {team: new}}}
files: {web/kustomization.yaml: "{resources: [a.yaml], commonLabels: {team: old}}", web/a.yaml: <config-map a>}
---
id: kustomize-component-missing
about: A component that does not exist.
errors: [render-failed]
source: {kustomize: {components: [../gone]}}
files: {web/kustomization.yaml: "resources: [a.yaml]", web/a.yaml: <config-map a>}
---
id: kustomize-version-unregistered
about: A version that argocd-cm does not name.
errors: [render-failed]
source: {kustomize: {version: v4.5.7}}
files: {web/kustomization.yaml: "resources: [a.yaml]", web/a.yaml: <config-map a>}
---
id: kustomize-every-file
about: Each field that names a file, in any letter case, with symlinks and with plugins' configurations.
source: {}
symlinks: {web/linked: ../deep/real, web/link.txt: data/real.txt}
files:
  web/Kustomization: |
    Resources: [linked, a.yaml]
    configurations: [names.yaml]
    patchesStrategicMerge:
    - merge.yaml
    - "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {inline: 'yes'}}"
    patchesJson6902: [{path: json.yaml, target: {version: v1, kind: ConfigMap, name: a}}]
    replacements: [{path: replace.yaml}]
    configMapGenerator: [{name: made, files: [link.txt, other=data/real.txt], envs: [made.env]}]
    secretGenerator: [{name: secret, files: [data/real.txt]}]
    generators: [generator.yaml]
    transformers:
    - ../transformers
    - "{apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: p}, prefix: p-, fieldSpecs: [{path: metadata/name}]}"
  web/a.yaml: <config-map a>
  web/names.yaml: "nameReference: []"
  web/merge.yaml: "<config-map a>data: {merged: 'on'}"
  web/json.yaml: "- {op: add, path: /data/json, value: patched}"
  web/replace.yaml: |
    source: {kind: ConfigMap, name: a, fieldPath: data.json}
    targets: [{select: {name: b}, fieldPaths: [data.copy], options: {create: true}}]
  web/data/real.txt: "text\n"
  web/made.env: "A=1\n"
  web/generator.yaml: "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: plugin}, envs: [plugin.env]}"
  web/plugin.env: "B=2\n"
  web/late.yaml: "<config-map a>data: {late: patched}"
  transformers/kustomization.yaml: "resources: [patch.yaml]"
  transformers/patch.yaml: "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: late}, path: late.yaml}"
  deep/real/kustomization.yaml: "resources: [../sibling]"
  deep/sibling/kustomization.yaml: "resources: [b.yaml]"
  deep/sibling/b.yaml: <config-map b>
---
id: kustomize-symlink-past-restriction
about: A symlink does not get a file past the load restriction.
errors: [render-failed]
source: {}
symlinks: {web/a.yaml: ../base/a.yaml}
files: {web/kustomization.yaml: "resources: [a.yaml]", base/a.yaml: <config-map a>}
---
id: kustomize-wrong-case
about: Letter case matters in an entry.
errors: [render-failed]
source: {}
files: {web/kustomization.yaml: "resources: [A.yaml]", web/a.yaml: <config-map a>}
---
id: kustomize-patch-without-target
about: A patch for an object that is not there.
errors: [render-failed]
source: {}
files:
  web/kustomization.yaml: "{resources: [a.yaml], patches: [{path: b.yaml}]}"
  web/a.yaml: <config-map a>
  web/b.yaml: <config-map b>
---
id: kustomize-remote
about: A remote base at a tag with its siblings, a remote component, and files by URL.
source: {}
downloads: {c.yaml: <config-map c>, patch.yaml: "<config-map c>data: {patched: remotely}"}
repos:
  bases:
    server: http
    history:
    - tag: v1
      files:
        overlay/kustomization.yaml: "{resources: [../base], namePrefix: v1-}"
        base/kustomization.yaml: "resources: [a.yaml]"
        base/a.yaml: <config-map a>
    files: {part/kustomization.yaml: "{kind: Component, resources: [b.yaml]}", part/b.yaml: <config-map b>}
files:
  web/kustomization.yaml: |
    resources: ["<repo:bases>//overlay?ref=v1", "<url:web>/<id>/c.yaml"]
    components: ["<repo:bases>/part"]
    patches: [{path: "<url:web>/<id>/patch.yaml"}]
---
id: kustomize-remote-folder-missing
about: The remote repository lacks the folder.
errors: [render-failed]
source: {}
repos: {bases: {server: http, files: {base/kustomization.yaml: "resources: []"}}}
files: {web/kustomization.yaml: 'resources: ["<repo:bases>//bsae"]'}
---
id: kustomize-remote-without-scheme
about: The old form of a remote base is read as a folder.
errors: [render-failed]
source: {}
repos: {bases: {server: http, files: {base/kustomization.yaml: "resources: [a.yaml]", base/a.yaml: <config-map a>}}}
files: {web/kustomization.yaml: 'resources: ["<host:http>/<id>-bases.git//base?ref=main"]'}
---
id: kustomize-remote-over-git-protocol
about: Kustomize has no git:// URLs.
errors: [render-failed]
source: {}
repos: {bases: {files: {base/kustomization.yaml: "resources: [a.yaml]", base/a.yaml: <config-map a>}}}
files: {web/kustomization.yaml: 'resources: ["<repo:bases>//base"]'}
---
id: kustomize-plugin
about: A repository's own program is never run.
unverified: [render-failed]
source: {}
files:
  web/kustomization.yaml: "generators: [secrets.yaml]"
  web/secrets.yaml: "{apiVersion: example.com/v1, kind: Decrypt, metadata: {name: secrets}}"
