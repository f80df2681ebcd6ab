"""What exists in one Argo CD instance, from files, a snapshot or the API server."""
