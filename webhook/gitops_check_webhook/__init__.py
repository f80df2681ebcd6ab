"""The admission webhook. No name in this package is public."""
