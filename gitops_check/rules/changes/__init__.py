"""Faults that only show when the state before a change is compared with the state after it."""
