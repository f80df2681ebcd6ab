"""A pull request's comment or a job's summary, which always fits within GitHub's limit."""
