# YAML reads the cost centre as a number, and a label must be a string.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: storefront-preview
  namespace: argocd
spec:
  project: shop
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-preview
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: examples/workloads/storefront
    helm:
      values: |
        labels:
          owner: 123456
