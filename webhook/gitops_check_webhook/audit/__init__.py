"""Checks the stored Applications again from time to time."""
