replicas: 3
labels:
  tier: frontend
