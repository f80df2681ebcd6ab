"""Compares rendered objects: masks secrets, folds noise, finds the changed lines and groups repeated changes."""
