"""Turns the rules' faults into findings and verdicts."""
