"""Fetches charts from Helm repositories, and charts and artifacts from OCI registries."""
