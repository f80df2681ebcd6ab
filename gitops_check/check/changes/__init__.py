"""Compares the state before a change with the state after it."""
