"""Argo CD's objects, settings and permissions, as plain data and pure functions."""
