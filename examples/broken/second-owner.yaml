# A copy of apps/payments.yaml that still deploys to shop-prod, so the two would overwrite each other.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: payments-eu
  namespace: argocd
spec:
  project: shop
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-prod
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: HEAD
    path: examples/workloads/payments/prod
