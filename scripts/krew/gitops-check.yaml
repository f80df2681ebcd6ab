# build.py fills in the version, the address and the checksum.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: gitops-check
spec:
  version: v$version
  shortDescription: Find broken Argo CD Applications
  description: |
    Renders Argo CD Applications as Argo CD would, from files or from the cluster,
    and reports those that would fail to deploy or take another's resources.
  caveats: |
    Needs Python 3.11 or later and git, and helm and kustomize for such sources.
    The first run installs the plugin's Python libraries with pip.
  platforms:
    - selector:
        matchExpressions:
          - {key: os, operator: In, values: [darwin, linux]}
      uri: $uri
      sha256: "$sha256"
      bin: kubectl-gitops_check
