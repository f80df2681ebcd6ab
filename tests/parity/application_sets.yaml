# ApplicationSets whose Applications are compared whole with the real controller's.
#
# Each entry is the `spec` of the set of that name, laid over the template in test_application_sets.py. <id> stands
# for the name and <repo> for the repository's URL. `count` is the number of Applications, and `error` is a part of
# Argo CD's message.

# List
list-default-dialect:
  count: 3
  generators:
  - list:
      elements: [{n1: a, values: {size: big}}, {n1: b, extra: x}]
      elementsYaml: "- {n1: c, extra: 5}"
  template:
    metadata:
      labels: {"of-{{n1}}": "{{ n1 }}"}
      annotations: {a: "{{values.size}} {{ extra }} {{unknown}} {{}} {{{n1}}} {{.n1}}", b: "{{n1\n}}"}
list-go:
  count: 2
  goTemplate: true
  generators:
  - list:
      elements: [{n1: a, big: 12345678, deep: {items: [1, true, null]}}]
      elementsYaml: "- {n1: b, big: 1.50, deep: {}}"
  template: {metadata: {annotations: {a: "{{ .big }} {{ .deep }} {{ .absent }} {{ .absent.deeper }}"}}}
list-empty: {count: 0, generators: [{list: {elements: []}}, {}]}
list-empty-element: {count: 1, generators: [{list: {elements: [{}]}}], template: {metadata: {name: <id>}}}
list-number: {error: error parsing value as string, generators: [{list: {elements: [{n1: a, port: 80}]}}]}
list-values-not-a-map: {error: error parsing values map, generators: [{list: {elements: [{n1: a, values: x}]}}]}
list-element-not-a-map: {error: error unmarshling list element, generators: [{list: {elements: [a]}}]}
list-yaml-not-a-list: {error: ElementsYaml, generators: [{list: {elements: [], elementsYaml: "a: b"}}]}
unclosed-placeholder: {error: invalid template, template: {metadata: {annotations: {a: "{{n1}} {{n1"}}}}

# Selectors
selector:
  count: 2
  goTemplate: true
  generators:
  - list:
      elements:
      - {n1: a, env: {tier: 1, tags: [x]}, url: "https://a/b"}
      - {n1: b, env: {tier: 2, tags: [x]}}
      - {n1: c, env: {tier: 1, tags: [x]}, skip: null}
      - {n1: d, env: {tier: 1, tags: [x]}, skip: {}}
    selector:
      matchLabels: {env.tier: "1", env.tags.0: x}
      matchExpressions: [{key: skip, operator: DoesNotExist}, {key: url, operator: NotIn, values: ["https://c"]}]
selector-bad-key:
  error: error parsing label selector
  generators: [{list: {elements: []}, selector: {matchLabels: {"path[0]": a}}}]
selector-bad-operator:
  error: not a valid pod selector operator
  generators: [{list: {elements: []}, selector: {matchExpressions: [{key: a, operator: in, values: [b]}]}}]

# Clusters
clusters-default-dialect:
  count: 3
  generators: [{clusters: {values: {at: "{{name}}:{{metadata.labels.env}}"}}}]
  template:
    metadata:
      name: <id>-{{nameNormalized}}
      annotations: {a: "{{server}} {{project}} {{values.at}} {{metadata.annotations.note}}"}
clusters-go:
  count: 3
  goTemplate: true
  generators: [{clusters: {values: {at: "{{ .name }}"}}}]
  template: {metadata: {name: "<id>-{{ .nameNormalized }}", annotations: {a: "{{ toJson . }}"}}}
clusters-selector:
  count: 1
  generators: [{clusters: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}}]
  template: {metadata: {name: "<id>-{{nameNormalized}}"}}
clusters-flat:
  count: 1
  goTemplate: true
  generators: [{clusters: {flatList: true, selector: {matchLabels: {env: prod}}, values: {a: b}}}]
  template: {metadata: {name: <id>, annotations: {a: "{{ toYaml . }} {{ typeOf .clusters }}"}}}
clusters-missingkey-zero:
  count: 1
  goTemplate: true
  goTemplateOptions: [missingkey=zero]
  generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]
  template: {metadata: {name: <id>, annotations: {a: "[{{ .metadata.labels.absent }}] [{{ .absent }}]"}}}
clusters-in-cluster-has-no-labels:
  error: map has no entry for key "metadata"
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators: [{clusters: {}}]
  template: {metadata: {name: "<id>-{{ .metadata.labels.env }}"}}
clusters-dig-into-labels:
  error: interface conversion
  goTemplate: true
  generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]
  template: {metadata: {name: '<id>-{{ dig "metadata" "labels" "env" "x" . }}'}}
clusters-bad-selector:
  error: error converting label selector
  generators: [{clusters: {selector: {matchLabels: {env: "{{env}}"}}}}]

# Git
directories-default-dialect:
  count: 2
  generators:
  - git:
      repoURL: <repo>
      revision: HEAD
      directories: [{path: "apps/[o]l?", exclude: true}, {path: apps/*}]
      values: {at: "{{path[1]}}"}
  template:
    metadata:
      name: <id>-{{path.basenameNormalized}}
      annotations: {a: "{{path}} {{path.basename}} {{path[0]}} {{path[2]}} {{values.at}}"}
directories-go:
  count: 3
  goTemplate: true
  generators: [{git: {repoURL: <repo>, revision: main, directories: [{path: "apps/**"}], pathParamPrefix: p}}]
  template: {metadata: {name: "<id>-{{ .p.path.basenameNormalized }}", annotations: {a: "{{ toJson . }}"}}}
files-default-dialect:
  count: 4
  generators:
  - git: {repoURL: <repo>, revision: HEAD, files: [{path: "envs/*.yaml"}, {path: root.json}], pathParamPrefix: p}
  template:
    metadata:
      annotations:
        a: "{{p.path}} {{p.path[0]}} {{p.path.basename}} {{p.path.filename}} {{p.path.filenameNormalized}}"
        b: "{{deep.size}} {{deep.items.0}} {{deep.items.1}} {{deep.none}} {{deep}}"
files-go:
  count: 5
  goTemplate: true
  generators:
  - git:
      repoURL: <repo>
      revision: HEAD
      files: [{path: envs}, {path: ./root.json}, {path: "*/broken/*", exclude: true}]
      values: {at: "{{ .path.filename }}"}
  template: {metadata: {name: '<id>-{{ .n1 | default "empty" }}', annotations: {a: "{{ toJson . }}"}}}
files-not-yaml:
  error: unable to parse file
  generators: [{git: {repoURL: <repo>, revision: HEAD, files: [{path: envs/broken/syntax}]}}]
files-not-a-map:
  error: unable to parse file
  generators: [{git: {repoURL: <repo>, revision: HEAD, files: [{path: envs/broken/words}]}}]
files-absolute:
  error: unable to list files
  generators: [{git: {repoURL: <repo>, revision: HEAD, files: [{path: /root.json}]}}]
files-link-to-a-folder:
  error: unable to read files
  generators: [{git: {repoURL: <repo>, revision: HEAD, files: [{path: apps/linked}]}}]
git-with-no-patterns: {error: ApplicationSet is empty, generators: [{git: {repoURL: <repo>, revision: HEAD}}]}

# Matrix
matrix-default-dialect:
  count: 2
  generators:
  - matrix:
      generators:
      - list: {elements: [{env: prod, same: x}], elementsYaml: "- {env: dev, size: 1000000}"}
      - clusters: {selector: {matchLabels: {env: "{{env}}"}}, values: {own: "{{name}}"}}
  template: {metadata: {name: "<id>-{{env}}", annotations: {a: "{{name}} {{size}} {{values.own}}"}}}
matrix-go:
  count: 2
  goTemplate: true
  generators:
  - matrix:
      generators:
      - git: {repoURL: <repo>, revision: HEAD, files: [{path: root.json}]}
      - list:
          elements: [{k: "{{ .n1 }}", n1: loses, gone: null, deep: {size: 1, own: kept, none: lost, items: []}}]
          elementsYaml: "- {k: other, copy: {{ toJson .deep }} }"
  template: {metadata: {name: "<id>-{{ .k }}", annotations: {a: "{{ toJson . }}"}}}
matrix-nested:
  count: 3
  generators:
  - matrix:
      generators:
      - list: {elements: [{a: a1}]}
      - matrix:
          generators:
          - list: {elements: [{b: "{{a}}b1"}, {b: b2}, {b: b3}]}
            selector: {matchExpressions: [{key: b, operator: NotIn, values: [b3]}]}
          - list: {elements: [{c: "{{b}}c1"}, {c: c2}]}
        selector: {matchExpressions: [{key: c, operator: NotIn, values: [b2c1]}]}
  template: {metadata: {name: "<id>-{{a}}-{{b}}-{{c}}"}}
matrix-clash:
  error: found duplicate key n1
  generators: [{matrix: {generators: [{list: {elements: [{n1: a}]}}, {list: {elements: [{n1: b}]}}]}}]
matrix-of-three:
  error: more than two generators
  generators: [{matrix: {generators: [{clusters: {}}, {clusters: {}}, {clusters: {}}]}}]
matrix-two-in-one-item:
  error: more than one generator
  generators: [{matrix: {generators: [{clusters: {}, list: {elements: []}}, {clusters: {}}]}}]
matrix-too-deep:
  error: generated no parameters
  generators:
  - matrix:
      generators:
      - matrix: {generators: [{matrix: {generators: [{clusters: {}}, {clusters: {}}]}}, {clusters: {}}]}
      - clusters: {}

# Merge
merge-default-dialect:
  count: 3
  generators:
  - merge:
      mergeKeys: [server]
      generators:
      - clusters: {values: {size: small}}
      - clusters: {selector: {matchLabels: {env: prod}}, values: {size: big}}
      - list: {elements: [{server: "https://kubernetes.default.svc", values.size: tiny}, {server: unmatched}]}
  template: {metadata: {name: "<id>-{{nameNormalized}}-{{values.size}}"}}
merge-go:
  count: 2
  goTemplate: true
  generators:
  - merge:
      mergeKeys: [n1, k]
      generators:
      - matrix:
          generators:
          - list: {elements: [{k: 1}]}
          - list: {elements: [{n1: a, m: {a: 1, b: x, c: [1], d: true}}, {n1: b}]}
      - list: {elements: [{n1: a, k: 1, m: {a: null, b: "", c: [], d: false, e: 1}}, {n1: b, k: "1", m: lost}]}
  template: {metadata: {annotations: {a: "{{ toJson . }}"}}}
merge-repeated-key:
  error: not unique by the given mergeKeys
  goTemplate: true
  generators:
  - merge:
      mergeKeys: [m.a]
      generators: [{list: {elements: [{m: {a: x}}, {m: {a: z}}]}}, {list: {elements: []}}]
merge-of-one: {error: less than two, generators: [{merge: {mergeKeys: [a], generators: [{clusters: {}}]}}]}

# Templates
generator-template:
  count: 2
  generators:
  - list:
      elements: [{n1: a}]
      template:
        metadata: {labels: {own: x, both: own, blank: ""}}
        spec:
          project: ""
          destination: {namespace: own}
          syncPolicy: {automated: {prune: false, selfHeal: false}}
          source: {repoURL: "", helm: {valueFiles: [own.yaml], parameters: [], valuesObject: {own: 1}}}
  - list: {elements: [{n1: b}]}
  template:
    metadata: {labels: {main: x, both: main, blank: main}}
    spec:
      syncPolicy: {automated: {prune: true}}
      source: {helm: {valueFiles: [main.yaml], parameters: [{name: a, value: b}], valuesObject: {main: 1}}}
empty-fields:
  count: 1
  generators: [{list: {elements: [{n1: a, blank: ""}]}}]
  template:
    spec:
      unknown: dropped
      syncPolicy: {syncOptions: []}
      destination: {name: "{{blank}}"}
      source: {chart: "{{blank}}", helm: {releaseName: "{{blank}}"}, kustomize: {}, directory: {recurse: false}}
every-field:
  count: 1
  template:
    metadata: {namespace: ignored, finalizers: ["example.com/{{n1}}"]}
    spec:
      revisionHistoryLimit: 0
      info: [{name: "{{n1}}", value: ""}]
      ignoreDifferences: [{group: "", kind: "{{n1}}", jsonPointers: [/a]}]
      syncPolicy:
        automated: {enabled: false}
        retry: {limit: 0, backoff: {factor: 0, duration: 5s}}
        managedNamespaceMetadata: {labels: {a: "{{n1}}"}}
      sources:
      - {repoURL: <repo>, ref: "{{n1}}", helm: {}, directory: {jsonnet: {tlas: [{name: a, value: "{{n1}}"}]}}}
      - repoURL: <repo>
        helm: {valuesObject: {"{{n1}}": ["{{n1}}", null, 1.0, 1.5, false, {}], gone: null, blank: ""}, skipCrds: true}
        kustomize:
          replicas: [{name: a, count: 0}, {name: b, count: "{{n1}}"}]
          patches: [{patch: "{{n1}}", target: {kind: A, name: "{{n1}}"}, options: {allowNameChange: false}}]
        plugin: {env: [{name: A, value: "{{n1}}"}], parameters: [{name: a, string: ""}, {name: b, array: ["{{n1}}"]}]}
preserved-resources: {count: 1, syncPolicy: {preserveResourcesOnDeletion: true}}
invalid-name: {error: RFC 1123, generators: [{list: {elements: [{n1: Not_Valid}]}}]}
empty-project: {error: project, template: {spec: {project: ""}}}
own-functions:
  count: 1
  goTemplate: true
  generators: [{list: {elements: [{n1: a, text: "-Feat/Ünï_code..and--a very long name, with many words in it, indeed."}]}}]
  template:
    metadata:
      annotations:
        normalize: '{{ normalize .text }} {{ repeat 300 "a" | normalize | len }}'
        slugify: '{{ slugify .text }} {{ slugify 20 .text }} {{ slugify 20 false .text }} {{ slugify 2 .text }}'
        more: '{{ slugify 0 .text }} {{ slugify 0 false .text }} {{ slugify 4 .text }} {{ slugify }}'
        yaml: '{{ fromYaml "a: [1000000, yes]" }} {{ fromYamlArray "- a" }} {{ fromYaml "" | toYaml }} {{ fromYamlArray "" | toYaml }} {{ toYaml . }}'
        json: '{{ fromJson "[1]" }} {{ fromJson "{" }} {{ keys . | sortAlpha }}'
        missing: '{{ .absent | default "d" }} {{ printf "%s" .absent }} {{ eq .absent "a" }} {{ hasKey .absent "a" }}'
missing-key: {error: no entry for key, goTemplate: true, goTemplateOptions: [missingkey=error], template: {spec: {source: {path: '{{ .absent | default "a" }}'}}}}
missing-key-as-a-string: {error: invalid value; expected string, goTemplate: true, template: {spec: {source: {path: "{{ lower .absent }}"}}}}
helm-function: {error: function "tpl" not defined, goTemplate: true, template: {spec: {source: {path: '{{ tpl "a" . }}'}}}}
env-function: {error: function "env" not defined, goTemplate: true, template: {spec: {source: {path: '{{ env "A" }}'}}}}
from-yaml-of-a-list: {error: error calling fromYaml, goTemplate: true, template: {spec: {source: {path: '{{ fromYaml "- a" }}'}}}}

# templatePatch
patch:
  count: 2
  goTemplate: true
  generators: [{list: {elements: [{n1: a, auto: true, files: [one, two]}, {n1: b}]}}]
  template:
    metadata: {labels: {kept: a, gone: b}}
    spec:
      source: {helm: {valueFiles: [main], valuesObject: {kept: {a: 1}, gone: 1, changed: 1, retyped: [1]}}}
  templatePatch: |
    {{- if .auto }}
    metadata:
      labels: {gone: null, new: c}
      finalizers: [example.com/more]
    spec:
      project: ignored
      syncPolicy: {automated: {}}
      unknown: dropped
      source:
        targetrevision: main
        helm:
          valueFiles: {{ toJson .files }}
          valuesObject: {gone: null, changed: 2, retyped: {a: 1}, new: {a: null, b: [null, {c: null}]}}
    {{- end }}
patch-default-dialect: {count: 1, templatePatch: '{"metadata": {"name": "<id>-patched-{{n1}}"}}'}
patch-replace:
  count: 1
  templatePatch: "spec: {source: {$patch: replace, repoURL: '<repo>', helm: {valuesObject: {a: null}}}}"
patch-new-values: {count: 1, templatePatch: "spec: {source: {helm: {valuesObject: {a: null, b: {c: null}}}}}"}
patch-nested-values:
  error: unable to find api field in struct RawExtension
  template: {spec: {source: {helm: {valuesObject: {image: {tag: a}}}}}}
  templatePatch: "spec: {source: {helm: {valuesObject: {image: {name: b}}}}}"
patch-list-in-values:
  error: unable to find api field in struct RawExtension
  template: {spec: {source: {helm: {valuesObject: {hosts: [a]}}}}}
  templatePatch: "spec: {source: {helm: {valuesObject: {hosts: [b]}}}}"
patch-number-label: {error: invalid templatePatch, templatePatch: "metadata: {labels: {owner: 123}}"}
patch-string-for-a-boolean: {error: invalid templatePatch, templatePatch: "spec: {syncPolicy: {automated: {prune: 'true'}}}"}
patch-not-yaml: {error: error while converting template to json, templatePatch: "spec: [a"}
