"""Judges requests about what Applications depend on: AppProjects and ApplicationSets."""
