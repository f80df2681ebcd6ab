# The data of argocd-cm, by the name that a case's `instance` gives.
default: {}
tuned:
  application.resourceTrackingMethod: label
  kustomize.buildOptions: --enable-helm --load-restrictor LoadRestrictionsNone
  helm.valuesFileSchemes: https
  jsonnet.enable: "false"
  resource.exclusions: |
    - {apiGroups: [""], kinds: [ServiceAccount], clusters: ["*"]}
  globalProjects: |
    - projectName: global-projects-base
      labelSelector: {matchLabels: {inherits: base}}
without-tools:
  helm.enable: "false"
  kustomize.enable: "false"
