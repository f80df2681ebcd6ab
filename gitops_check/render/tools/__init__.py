"""Runs helm and kustomize on a private copy of the files that they need."""
