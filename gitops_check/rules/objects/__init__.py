"""Faults of the objects that an Application renders."""
