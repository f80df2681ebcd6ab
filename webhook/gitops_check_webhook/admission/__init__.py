"""Turns an admission review into an answer."""
