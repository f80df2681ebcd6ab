"""Renders a kustomization, with its remote bases and charts."""
