id: r01
about: A chart renders a number as an environment variable's value.
errors:
- object-invalid
argocd:
- 'r01-web: sync failed: Deployment in version "v1" cannot be handled as a Deployment: json: cannot unmarshal number
  into Go struct field EnvVar.spec.template.spec.containers.env.value of type string'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r01-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r01
      source:
        repoURL: https://git.example.com/acme/r01.git
        path: web
        helm:
          values: |
            workers: 4
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            env:
            - name: WORKERS
              value: {{ .Values.workers }}
---
id: r02
about: A boolean in a ConfigMap's data.
errors:
- object-invalid
argocd:
- 'r02-web: sync failed: ConfigMap in version "v1" cannot be handled as a ConfigMap: json: cannot unmarshal bool
  into Go struct field ConfigMap.data of type string'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r02-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r02
      source:
        repoURL: https://git.example.com/acme/r02.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
    data:
      verbose: true
---
id: r04
about: A shell variable where a Service's port should be.
errors:
- object-invalid
argocd:
- 'r04-web: sync failed: Service in version "v1" cannot be handled as a Service: json: cannot unmarshal string into
  Go struct field ServicePort.spec.ports.port of type int32'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r04-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r04
      source:
        repoURL: https://git.example.com/acme/r04.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: Service
    metadata:
      name: web
    spec:
      selector: {app: web}
      ports: [{port: $PORT}]
---
id: r07
about: The selector does not match the pod template.
errors:
- object-invalid
argocd:
- 'r07-web: sync failed: Deployment.apps "web" is invalid: spec.template.metadata.labels: Invalid value: {"app":"www"}:
  `selector` does not match template `labels`'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r07-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r07
      source:
        repoURL: https://git.example.com/acme/r07.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: www}
        spec:
          containers:
          - name: web
            image: nginx
---
id: r09
about: A Service with two ports leaves one unnamed.
errors:
- object-invalid
argocd:
- 'r09-web: sync failed: Service "web" is invalid: spec.ports[0].name: Required value'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r09-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r09
      source:
        repoURL: https://git.example.com/acme/r09.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: Service
    metadata:
      name: web
    spec:
      selector: {app: web}
      ports: [{port: 80}, {name: metrics, port: 9090}]
---
id: r13
about: Helm merges a second handler into the chart's default probe.
errors:
- object-invalid
argocd:
- 'r13-web: sync failed: Deployment.apps "web" is invalid: spec.template.spec.containers[0].livenessProbe.tcpSocket:
  Forbidden: may not specify more than 1 handler type'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r13-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r13
      source:
        repoURL: https://git.example.com/acme/r13.git
        path: web
        helm:
          values: |
            probe:
              tcpSocket: {port: 80}
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    probe:
      httpGet: {path: /, port: 80}
  web/templates/main.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            livenessProbe: {{ toJson .Values.probe }}
---
id: r16
about: A v1 Ingress written in the old form.
errors:
- object-invalid
argocd:
- 'r16-web: sync failed: Ingress.networking.k8s.io "web" is invalid: spec.rules[0].http.paths[0].pathType: Required
  value: pathType must be specified'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r16-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r16
      source:
        repoURL: https://git.example.com/acme/r16.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec:
      rules:
      - http:
          paths:
          - path: /
            backend: {serviceName: web, servicePort: 80}
---
id: r17
about: Capitals from a value end up in an object's name.
errors:
- '*'
argocd:
- 'r17-web: sync failed: ConfigMap "switch-EU1" is invalid: metadata.name: Invalid value: "switch-EU1": a lowercase
  RFC 1123 subdomain must consist of lower case alphanumeric characters, ''-'' or ''.'', and must start and end
  with an alphanumeric character (e.g. ''example.com'', regex used '
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r17-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r17
      source:
        repoURL: https://git.example.com/acme/r17.git
        path: web
        helm:
          values: |
            name: switch-EU1
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
---
id: r18
about: A long Application name makes a Service's name longer than 63.
errors:
- object-invalid
argocd:
- 'r18-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn: sync failed: Service "r18-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn-store-headless"
  is invalid: metadata.name: Invalid value: "r18-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn-store-headless":
  must be no more than 63 characters'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r18-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r18
      source:
        repoURL: https://git.example.com/acme/r18.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: Service
    metadata:
      name: {{ .Release.Name }}-store-headless
    spec:
      selector: {app: web}
      ports: [{port: 80}]
---
id: r21
about: generateName on an object that is no hook.
errors:
- '*'
argocd:
- 'r21-web: sync failed: from run-: cannot use generate name with apply'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r21-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r21
      source:
        repoURL: https://git.example.com/acme/r21.git
        path: web
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  web/g.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      generateName: run-
---
id: r22
about: A removed API version.
errors:
- kind-unknown
argocd:
- 'r22-web: sync failed: The Kubernetes API could not find version "v1beta1" of policy/PodDisruptionBudget for requested
  resource r22/web. Version "v1" of policy/PodDisruptionBudget is installed on the destination cluster.'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r22-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r22
      source:
        repoURL: https://git.example.com/acme/r22.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: policy/v1beta1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec:
      maxUnavailable: 1
      selector: {matchLabels: {app: web}}
---
id: r23
about: The chart picks its API version from Capabilities, by kind.
errors: []
argocd: synced
resources:
  r23-web:
  - policy/PodDisruptionBudget:r23/web
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r23-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r23
      source:
        repoURL: https://git.example.com/acme/r23.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: policy/{{ if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}v1{{ else }}v1beta1{{ end }}
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec:
      maxUnavailable: 1
      selector: {matchLabels: {app: web}}
---
id: r25
about: The CRD comes from another Application.
errors: []
argocd: synced
resources:
  r25-a:
  - apiextensions.k8s.io/CustomResourceDefinition:/widgets.r25.example.com
  r25-b:
  - r25.example.com/Widget:r25/w
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r25-a
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r25
      source:
        repoURL: https://git.example.com/acme/r25.git
        path: a
      syncPolicy:
        automated: {}
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r25-b
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r25
      source:
        repoURL: https://git.example.com/acme/r25.git
        path: b
      syncPolicy:
        automated: {}
        syncOptions:
        - SkipDryRunOnMissingResource=true
  a/crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.r25.example.com
    spec:
      group: r25.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            x-kubernetes-preserve-unknown-fields: true
  b/w.yaml: |
    apiVersion: r25.example.com/v1
    kind: Widget
    metadata:
      name: w
---
id: r26
about: Whitespace trimming glues apiVersion to the comment above it.
errors:
- render-failed
argocd:
- 'r26-web: sync failed: failed to discover server resources for group version : groupVersion shouldn''t be empty'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r26-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r26
      source:
        repoURL: https://git.example.com/acme/r26.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    # settings
    {{- $n := .Values.name -}}
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ $n }}
---
id: r30
about: An environment variable twice, under server-side apply.
errors:
- object-invalid
argocd:
- 'r30-web: sync failed: failed to create typed patch object (r30/web; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="web"].env:
  duplicate entries for key [name="MODE"]'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r30-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r30
      source:
        repoURL: https://git.example.com/acme/r30.git
        path: web
      syncPolicy:
        automated: {}
        syncOptions:
        - ServerSideApply=true
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            env:
            - {name: MODE, value: a}
            - {name: MODE, value: b}
---
id: r32
about: An unknown field, under server-side apply.
errors:
- object-invalid
argocd:
- 'r32-web: sync failed: failed to create typed patch object (r32/web; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="web"].memoryLimit:
  field not declared in schema'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r32-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r32
      source:
        repoURL: https://git.example.com/acme/r32.git
        path: web
      syncPolicy:
        automated: {}
        syncOptions:
        - ServerSideApply=true
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            memoryLimit: 1Gi
---
id: r33
about: An unknown field, under client-side apply.
errors: []
warns:
- stays-out-of-sync
argocd: synced
resources:
  r33-web:
  - apps/Deployment:r33/web
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r33-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r33
      source:
        repoURL: https://git.example.com/acme/r33.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            memoryLimit: 1Gi
---
id: r37
about: The same, but the namespace exists already.
errors: []
argocd: synced
resources:
  r37-web:
  - /ConfigMap:r37/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata:
      name: r37-team
      namespace: argocd
    spec:
      sourceRepos:
      - '*'
      destinations:
      - server: '*'
        namespace: '*'
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r37-web
      namespace: argocd
    spec:
      project: r37-team
      destination:
        server: https://kubernetes.default.svc
        namespace: r37
      source:
        repoURL: https://git.example.com/acme/r37.git
        path: web
      syncPolicy:
        automated: {}
        syncOptions:
        - CreateNamespace=true
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r38
about: CreateNamespace with capitals in the namespace's name.
errors:
- '*'
argocd:
- 'r38-web: sync failed: Namespace "r38-myTeam" is invalid: metadata.name: Invalid value: "r38-myTeam": a lowercase
  RFC 1123 label must consist of lower case alphanumeric characters or ''-'', and must start and end with an alphanumeric
  character (e.g. ''my-name'', or ''123-abc'', regex used'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r38-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r38-myTeam
      source:
        repoURL: https://git.example.com/acme/r38.git
        path: web
      syncPolicy:
        automated: {}
        syncOptions:
        - CreateNamespace=true
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r40
about: Two Applications create one namespace.
errors: []
argocd: synced
resources:
  r40-a:
  - /ConfigMap:r40-new/a
  r40-b:
  - /ConfigMap:r40-new/b
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r40-a
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r40-new
      source:
        repoURL: https://git.example.com/acme/r40.git
        path: a
      syncPolicy:
        automated: {}
        syncOptions:
        - CreateNamespace=true
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r40-b
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r40-new
      source:
        repoURL: https://git.example.com/acme/r40.git
        path: b
      syncPolicy:
        automated: {}
        syncOptions:
        - CreateNamespace=true
  a/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: a
  b/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: b
---
id: r45
about: Two clusters have the destination's name.
errors:
- destination-invalid
argocd:
- 'r45-web: InvalidSpecError: there are 2 clusters with the same name: [https://127.0.0.1:2 https://127.0.0.1:3]'
files:
  apps/apps.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: r45-one
      namespace: argocd
      labels:
        argocd.argoproj.io/secret-type: cluster
    stringData:
      name: r45-edge
      server: https://127.0.0.1:2
      config: '{}'
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: r45-two
      namespace: argocd
      labels:
        argocd.argoproj.io/secret-type: cluster
    stringData:
      name: r45-edge
      server: https://127.0.0.1:3
      config: '{}'
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r45-web
      namespace: argocd
    spec:
      project: default
      destination:
        name: r45-edge
        namespace: r45
      source:
        repoURL: https://git.example.com/acme/r45.git
        path: web
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r49
about: The chart insists on a Secret that lookup can never see.
errors:
- render-failed
argocd:
- 'r49-web: ComparisonError: failed to execute helm template command: failed running helm: failed exit status 1:
  Error: execution error at (web/templates/main.yaml:1:64): the login Secret is missing Use --debug flag to render
  out invalid YAML'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r49-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r49
      source:
        repoURL: https://git.example.com/acme/r49.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    {{- if not (lookup "v1" "Secret" "argocd" "argocd-secret") }}{{ fail "the login Secret is missing" }}{{ end }}
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r50
about: 'A random password: the sync succeeds, and each new render differs.'
errors: []
warns:
- stays-out-of-sync
argocd: synced
resources:
  r50-web:
  - /Secret:r50/login
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r50-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r50
      source:
        repoURL: https://git.example.com/acme/r50.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: login
    data:
      word: {{ randAlphaNum 12 | b64enc }}
---
id: r52
about: Chart.lock is stale and the dependency is not vendored.
errors:
- render-failed
argocd:
- 'r52-web: ComparisonError: error building helm chart dependencies: failed to build helm dependencies: failed to
  build dependencies: failed running helm: `helm dependency build` failed exit status 1: Error: the lock file (Chart.lock)
  is out of sync with the dependencies file (Chart.yaml)'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r52-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r52
      source:
        repoURL: https://git.example.com/acme/r52.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
    dependencies:
    - {name: base, version: 1.0.0, repository: 'file://../base'}
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
  base/Chart.yaml: |
    apiVersion: v2
    name: base
    version: 1.0.0
  base/values.yaml: |
    name: plain
  base/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sub
  web/Chart.lock: |
    dependencies:
    - {name: base, version: 0.9.0, repository: 'file://../base'}
    digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
    generated: '2024-01-01T00:00:00Z'
---
id: r54
about: An annotation set by a parameter with escaped dots becomes a boolean.
errors:
- annotation-not-string
argocd:
- 'r54-web: sync failed: Deployment in version "v1" cannot be handled as a Deployment: json: cannot unmarshal bool
  into Go struct field ObjectMeta.spec.template.metadata.annotations of type string'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r54-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r54
      source:
        repoURL: https://git.example.com/acme/r54.git
        path: web
        helm:
          parameters:
          - name: notes.mesh\.example\.com/inject
            value: 'false'
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          annotations: {{ toJson .Values.notes }}
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
---
id: r56
about: kustomize.patches on a folder with no kustomization.
errors:
- render-failed
argocd:
- 'r56-web: ComparisonError: kustomization file not found in the path'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r56-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r56
      source:
        repoURL: https://git.example.com/acme/r56.git
        path: web
        kustomize:
          patches:
          - target:
              kind: ConfigMap
            patch: |
              - {op: add, path: /data, value: {a: b}}
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r58
about: patches lists bare file names, as before Kustomize 5.
errors:
- render-failed
argocd:
- 'r58-web: ComparisonError: `kustomize build <path to cached source>/web` failed exit status 1: Error: invalid
  Kustomization: json: cannot unmarshal string into Go struct field Kustomization.patches of type types.Patch'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r58-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r58
      source:
        repoURL: https://git.example.com/acme/r58.git
        path: web
      syncPolicy:
        automated: {}
  base/kustomization.yaml: |
    resources: [cm.yaml]
  base/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  web/kustomization.yaml: |
    resources: [../base]
    patches:
    - more.yaml
  web/more.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
    data: {a: b}
---
id: r60
about: A JSON file that is no manifest lies among the manifests.
errors:
- render-failed
argocd:
- 'r60-web: ComparisonError: Failed to load target state: failed to unmarshal manifests for source 1 of 1: Object
  ''Kind'' is missing in ''{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"r60-web:/:r60/"}},"region":"eu"}'''
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r60-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r60
      source:
        repoURL: https://git.example.com/acme/r60.git
        path: web
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  web/config.json: |
    {"region": "eu"}
---
id: r62
about: annotations is a string, for want of a space after the colon.
errors:
- annotation-not-string
argocd:
- 'r62-web: ComparisonError: failed to set app instance tracking info on manifest: failed to get annotations for
  /v1, Kind=ConfigMap /one: .metadata.annotations accessor error: team:web is of the type string, expected map[string]interface{}'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r62-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: r62
      source:
        repoURL: https://git.example.com/acme/r62.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      annotations:
        team:web
---
id: r64
about: A folder's underscore ends up in a generated name.
errors:
- spec-invalid
argocd:
- 'r64-set: Application.argoproj.io "r64-back_office" is invalid: metadata.name: Invalid value: "r64-back_office":
  a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, ''-'' or ''.'', and must start
  and end with an alphanumeric character (e.g. ''e'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: r64-set
      namespace: argocd
    spec:
      generators:
      - git:
          repoURL: https://git.example.com/acme/r64.git
          revision: HEAD
          directories:
          - path: svc/*
      template:
        metadata:
          name: r64-{{path.basename}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: r64
          source:
            repoURL: https://git.example.com/acme/r64.git
            path: '{{path}}'
          syncPolicy:
            automated: {}
  svc/back_office/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r66
about: With goTemplate, .path is a map and not the folder.
errors:
- path-missing
argocd:
- 'r66-api: ComparisonError: map[basename:api basenameNormalized:api path:svc/api segments:[svc api]]: app path
  does not exist'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: r66-set
      namespace: argocd
    spec:
      goTemplate: true
      goTemplateOptions:
      - missingkey=error
      generators:
      - git:
          repoURL: https://git.example.com/acme/r66.git
          revision: HEAD
          directories:
          - path: svc/*
      template:
        metadata:
          name: r66-{{.path.basename}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: r66
          source:
            repoURL: https://git.example.com/acme/r66.git
            path: '{{.path}}'
          syncPolicy:
            automated: {}
  svc/api/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r68
about: An ApplicationSet in a chart, its braces not escaped.
errors:
- render-failed
argocd:
- 'r68-root: ComparisonError: failed to execute helm template command: failed running helm: failed exit status 1:
  Error: parse error at (root/templates/main.yaml:13): function "app" not defined Use --debug flag to render out
  invalid YAML'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: r68-root
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: argocd
      source:
        repoURL: https://git.example.com/acme/r68.git
        path: root
      syncPolicy:
        automated: {}
  root/Chart.yaml: |
    apiVersion: v2
    name: root
    version: 1.0.0
  root/values.yaml: |
    name: plain
  root/templates/main.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: r68-set
      namespace: argocd
    spec:
      generators:
      - list:
          elements:
          - app: web
      template:
        metadata:
          name: r68-{{app}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: r68
          source:
            repoURL: https://git.example.com/acme/r68.git
            path: web
          syncPolicy:
            automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: r70
about: Two ApplicationSets generate one name.
errors:
- application-duplicate
argocd:
- 'r70-two: error while wrapping using MutateFn: Object argocd/r70-same is already owned by another ApplicationSet
  controller r70-one'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: r70-one
      namespace: argocd
    spec:
      generators:
      - list:
          elements:
          - app: api
      template:
        metadata:
          name: r70-same
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: r70
          source:
            repoURL: https://git.example.com/acme/r70.git
            path: svc/{{app}}
          syncPolicy:
            automated: {}
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: r70-two
      namespace: argocd
    spec:
      generators:
      - list:
          elements:
          - app: web
      template:
        metadata:
          name: r70-same
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: r70
          source:
            repoURL: https://git.example.com/acme/r70.git
            path: svc/{{app}}
          syncPolicy:
            automated: {}
  svc/api/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: api
  svc/web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web
  svc/old/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: old
---
id: v01
about: A skipped object has a numeric label.
errors: []
argocd: synced
resources:
  v01-web:
  - /ConfigMap:v01/one
  - /ConfigMap:v01/skipped
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v01-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v01
      source:
        repoURL: https://git.example.com/acme/v01.git
        path: web
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  web/s.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: skipped
      annotations: {argocd.argoproj.io/hook: Skip}
      labels: {tier: 1}
---
id: v03
about: 'A post-delete hook has a kind that the project forbids: the sync is not affected.'
errors: []
argocd: synced
resources:
  v03-web:
  - /ConfigMap:v03/plain
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata:
      name: v03-team
      namespace: argocd
    spec:
      sourceRepos:
      - '*'
      destinations:
      - server: '*'
        namespace: '*'
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v03-web
      namespace: argocd
    spec:
      project: v03-team
      destination:
        server: https://kubernetes.default.svc
        namespace: v03
      source:
        repoURL: https://git.example.com/acme/v03.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
  web/templates/t.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: v03-role
      annotations: {helm.sh/hook: post-delete}
---
id: v05
about: A later source overrides an object that has a bad label.
errors: []
argocd: synced
resources:
  v05-web:
  - /ConfigMap:v05/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v05-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v05
      sources:
      - repoURL: https://git.example.com/acme/v05.git
        path: a
      - repoURL: https://git.example.com/acme/v05.git
        path: b
      syncPolicy:
        automated: {}
  a/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      labels: {tier: 1}
  b/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      labels: {tier: '1'}
---
id: v07
about: A label renders empty.
errors: []
argocd: synced
resources:
  v07-web:
  - /ConfigMap:v07/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v07-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v07
      source:
        repoURL: https://git.example.com/acme/v07.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      labels:
        version: {{ .Chart.AppVersion }}
---
id: v11
about: helm.version v2.
errors:
- '*'
argocd:
- 'v11-web: ComparisonError: error initializing helm app object: failed to create new helm command: helm chart version
  ''v2'' is not supported'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v11-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v11
      source:
        repoURL: https://git.example.com/acme/v11.git
        path: web
        helm:
          version: v2
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
---
id: v13
about: An Application of hooks alone.
errors: []
argocd: synced
resources:
  v13-web: []
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v13-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v13
      source:
        repoURL: https://git.example.com/acme/v13.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      annotations: {argocd.argoproj.io/hook: Sync}
---
id: v15
about: 'A27: manifests behind a linked folder are not found.'
errors: []
argocd: synced
resources:
  v15-web:
  - /ConfigMap:v15/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v15-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v15
      source:
        repoURL: https://git.example.com/acme/v15.git
        path: web
        directory:
          recurse: true
      syncPolicy:
        automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  common/two.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: two
symlinks:
  web/common: ../common
---
id: v19
about: 'A43: an unknown parameter stays in braces and reaches Helm.'
errors:
- render-failed
argocd:
- 'v19-web: ComparisonError: failed to execute helm template command: failed running helm: failed exit status 1:
  Error: failed parsing --set data: key "}" has no value'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: v19-set
      namespace: argocd
    spec:
      generators:
      - list:
          elements:
          - app: web
      template:
        metadata:
          name: v19-{{app}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: v19
          source:
            repoURL: https://git.example.com/acme/v19.git
            path: web
            helm:
              parameters:
              - name: name
                value: '{{d}}'
          syncPolicy:
            automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
---
id: v20
about: 'A19: a null in a child''s valuesObject is dropped, so the default probe stays.'
errors:
- object-invalid
argocd:
- 'v20-web: sync failed: Deployment.apps "web" is invalid: spec.template.spec.containers[0].livenessProbe.tcpSocket:
  Forbidden: may not specify more than 1 handler type'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v20-root
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: argocd
      source:
        repoURL: https://git.example.com/acme/v20.git
        path: kids
      syncPolicy:
        automated: {}
  kids/web.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v20-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v20
      source:
        repoURL: https://git.example.com/acme/v20.git
        path: web
        helm:
          valuesObject:
            probe:
              httpGet: null
              tcpSocket:
                port: 80
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  web/values.yaml: |
    probe:
      httpGet: {path: /, port: 80}
  web/templates/main.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            livenessProbe: {{ toJson .Values.probe }}
---
id: v22
about: A misspelt hook type and a sync wave that is no number.
errors: []
warns:
- option-unknown
argocd: synced
resources:
  v22-web:
  - /ConfigMap:v22/b
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v22-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v22
      source:
        repoURL: https://git.example.com/acme/v22.git
        path: web
      syncPolicy:
        automated: {}
  web/a.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: a
      annotations: {argocd.argoproj.io/hook: Presync}
  web/b.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: b
      annotations: {argocd.argoproj.io/sync-wave: first}
---
id: v27
about: A container has no image.
errors:
- object-invalid
argocd:
- 'v27-web: sync failed: Deployment.apps "web" is invalid: spec.template.spec.containers[0].image: Required value'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v27-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v27
      source:
        repoURL: https://git.example.com/acme/v27.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
---
id: v29
about: A quoted containerPort.
errors:
- object-invalid
argocd:
- 'v29-web: sync failed: Deployment in version "v1" cannot be handled as a Deployment: json: cannot unmarshal string
  into Go struct field ContainerPort.spec.template.spec.containers.ports.containerPort of type int32'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v29-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v29
      source:
        repoURL: https://git.example.com/acme/v29.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: web
            image: nginx
            ports: [{containerPort: '8080'}]
---
id: v30
about: A custom resource breaks the schema of the CRD beside it.
errors:
- object-invalid
argocd:
- 'v30-web: sync failed: Widget.v30.example.com "w" is invalid: spec.size: Invalid value: "string": spec.size in
  body must be of type integer: "string"'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v30-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v30
      source:
        repoURL: https://git.example.com/acme/v30.git
        path: web
      syncPolicy:
        automated: {}
  web/crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.v30.example.com
    spec:
      group: v30.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  size: {type: integer}
  web/w.yaml: |
    apiVersion: v30.example.com/v1
    kind: Widget
    metadata:
      name: w
    spec: {size: large}
---
id: v33
about: The same without CreateNamespace, so it is never applied.
errors: []
argocd: synced
resources:
  v33-web:
  - /ConfigMap:v33/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v33-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v33
      source:
        repoURL: https://git.example.com/acme/v33.git
        path: web
      syncPolicy:
        automated: {}
        managedNamespaceMetadata:
          labels:
            owner: data team
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: v34
about: A chart version with build metadata becomes a label.
errors:
- label-invalid
argocd:
- 'v34-web: sync failed: ConfigMap "one" is invalid: metadata.labels: Invalid value: "web-1.0.0+abc": a valid label
  must be an empty string or consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with
  an alphanumeric character (e.g. ''MyValue'', or ''my_value'', or '
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v34-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v34
      source:
        repoURL: https://git.example.com/acme/v34.git
        path: web
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0+abc
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      labels:
        chart: web-{{ .Chart.Version }}
---
id: v35
about: Generator paths with a leading or trailing slash match nothing.
errors: []
warns:
- generator-empty
argocd: synced
resources: {}
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: v35-set
      namespace: argocd
    spec:
      generators:
      - git:
          repoURL: https://git.example.com/acme/v35.git
          revision: HEAD
          directories:
          - path: /svc/*
          - path: svc/api/
      template:
        metadata:
          name: v35-{{path.basename}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: v35
          source:
            repoURL: https://git.example.com/acme/v35.git
            path: '{{path}}'
          syncPolicy:
            automated: {}
  svc/api/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: api
  svc/web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web
  svc/old/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: old
---
id: v37
about: skipSchemaValidation and kubeVersion get round a chart's checks.
errors: []
argocd: synced
resources:
  v37-web:
  - /ConfigMap:v37/plain
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v37-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v37
      source:
        repoURL: https://git.example.com/acme/v37.git
        path: web
        helm:
          skipSchemaValidation: true
          kubeVersion: 1.30.0
      syncPolicy:
        automated: {}
  web/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
    kubeVersion: '<1.31.0'
  web/values.yaml: |
    name: plain
  web/templates/main.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Values.name }}
      {{- with .Values.labels }}
      labels:
        {{- toYaml . | nindent 4 }}
      {{- end }}
  web/values.schema.json: |
    {"required": ["host"]}
---
id: v39
about: 'B1: the project and its Application come from different parents.'
errors: []
argocd: synced
resources:
  v39-a:
  - argoproj.io/Application:argocd/v39-web
  v39-b:
  - argoproj.io/AppProject:argocd/v39-team
  v39-web:
  - /ConfigMap:v39/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v39-a
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: argocd
      source:
        repoURL: https://git.example.com/acme/v39.git
        path: a
      syncPolicy:
        automated: {}
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v39-b
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: argocd
      source:
        repoURL: https://git.example.com/acme/v39.git
        path: b
      syncPolicy:
        automated: {}
  a/x.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v39-web
      namespace: argocd
    spec:
      project: v39-team
      destination:
        server: https://kubernetes.default.svc
        namespace: v39
      source:
        repoURL: https://git.example.com/acme/v39.git
        path: web
      syncPolicy:
        automated: {}
  b/x.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata:
      name: v39-team
      namespace: argocd
    spec:
      sourceRepos:
      - '*'
      destinations:
      - server: '*'
        namespace: '*'
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: v42
about: The whitelist spells a kind in lower case.
errors:
- project-denies-resource
argocd:
- 'v42-web: sync failed: resource :Namespace is not permitted in project v42-team'
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata:
      name: v42-team
      namespace: argocd
    spec:
      sourceRepos:
      - '*'
      destinations:
      - server: '*'
        namespace: '*'
      clusterResourceWhitelist:
      - group: ''
        kind: namespace
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v42-web
      namespace: argocd
    spec:
      project: v42-team
      destination:
        server: https://kubernetes.default.svc
        namespace: v42
      source:
        repoURL: https://git.example.com/acme/v42.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: v42-new}
---
id: v44
about: An ApplicationSet in a chart, its braces escaped.
errors: []
argocd: synced
resources:
  v44-root:
  - argoproj.io/ApplicationSet:argocd/v44-set
  v44-web:
  - /ConfigMap:v44/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v44-root
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: argocd
      source:
        repoURL: https://git.example.com/acme/v44.git
        path: root
      syncPolicy:
        automated: {}
  root/Chart.yaml: |
    apiVersion: v2
    name: root
    version: 1.0.0
  root/values.yaml: |
    name: plain
  root/templates/main.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: v44-set
      namespace: argocd
    spec:
      generators:
      - list:
          elements:
          - app: web
      template:
        metadata:
          name: v44-{{`{{app}}`}}
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: v44
          source:
            repoURL: https://git.example.com/acme/v44.git
            path: web
          syncPolicy:
            automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
---
id: v46
about: 'B15: a hydrator whose sync branch exists.'
errors: []
argocd: synced
resources:
  v46-web:
  - /ConfigMap:v46/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v46-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v46
      syncPolicy:
        automated: {}
      sourceHydrator:
        drySource:
          repoURL: https://git.example.com/acme/v46.git
          path: web
          targetRevision: HEAD
        syncSource:
          targetBranch: live
          path: out
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
history:
- branch: live
  files:
    out/m.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: one
---
id: v48
about: An annotation key with capitals in its prefix.
errors: []
argocd: synced
resources:
  v48-web:
  - /ConfigMap:v48/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: v48-web
      namespace: argocd
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: v48
      source:
        repoURL: https://git.example.com/acme/v48.git
        path: web
      syncPolicy:
        automated: {}
  web/x.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      annotations: {Example.COM/Owner: me}
---
id: v50
about: An ApplicationSet's label is templated from a number in a file.
errors: []
argocd: synced
resources:
  v50-web:
  - /ConfigMap:v50/one
files:
  apps/apps.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata:
      name: v50-set
      namespace: argocd
    spec:
      goTemplate: true
      goTemplateOptions:
      - missingkey=error
      generators:
      - git:
          repoURL: https://git.example.com/acme/v50.git
          revision: HEAD
          files:
          - path: env/*.json
      template:
        metadata:
          name: v50-{{ .app }}
          labels:
            cost: '{{ .cost }}'
        spec:
          project: default
          destination:
            server: https://kubernetes.default.svc
            namespace: v50
          source:
            repoURL: https://git.example.com/acme/v50.git
            path: web
          syncPolicy:
            automated: {}
  web/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
  env/a.json: |
    {"app": "web", "cost": 4711}
