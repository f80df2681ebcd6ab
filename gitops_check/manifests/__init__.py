"""YAML in Argo CD's dialect, with positions, and the identity of resources."""
