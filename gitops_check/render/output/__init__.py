"""Parses what a render gives, and caches it."""
