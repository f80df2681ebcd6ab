"""The schema of a kind: built in, read from a cluster's OpenAPI document, or taken from a CRD."""
