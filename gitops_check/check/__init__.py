"""The one pipeline: expand children, index owners, judge."""
