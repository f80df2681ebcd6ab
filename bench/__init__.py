"""Measures both front ends, each figure beside its baseline in the same run."""
