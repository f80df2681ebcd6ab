"""Judges one request to create, update or delete an Application."""
