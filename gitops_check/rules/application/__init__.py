"""Faults of the Application in itself."""
