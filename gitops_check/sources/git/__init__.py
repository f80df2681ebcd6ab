"""Fetches commits from Git servers, and reads Git repositories on disk."""
