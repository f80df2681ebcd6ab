# The project is called shop.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: quotas-staging
  namespace: argocd
spec:
  project: shopp
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-staging
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: examples/workloads/quotas
