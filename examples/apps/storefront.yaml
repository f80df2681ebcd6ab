apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: storefront
  namespace: argocd
spec:
  project: shop
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-prod
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: examples/workloads/storefront
    helm:
      valueFiles:
        - values-prod.yaml
