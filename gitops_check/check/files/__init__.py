"""Follows a root's files to all its Applications, and works out their Argo CD from what it meets."""
