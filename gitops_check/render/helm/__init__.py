"""Renders a Helm chart, with its values and dependencies."""
