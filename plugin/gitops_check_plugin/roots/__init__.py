"""Decides which files and folders are entry points, and which of them make one Argo CD instance."""
