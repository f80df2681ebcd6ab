"""Checks what is in the cluster, what is held back from it, and what Argo CD itself says of it."""
