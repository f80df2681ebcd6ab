resources:
  - ../base
replicas:
  - name: payments
    count: 2
