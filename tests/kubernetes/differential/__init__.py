"""Compares the plugin with a real API server, on seeded mutations of sound objects. `make differential` runs it."""
