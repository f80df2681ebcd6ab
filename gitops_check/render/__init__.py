"""A tree becomes resources."""
