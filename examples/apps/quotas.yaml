apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: quotas
  namespace: argocd
spec:
  project: shop
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-prod
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: examples/workloads/quotas
