"""What the API server refuses in each built-in kind, beyond its schema. `checks` has the vocabulary of the tables."""
