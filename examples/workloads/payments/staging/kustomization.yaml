resources:
  - ../base/deployment.yaml
