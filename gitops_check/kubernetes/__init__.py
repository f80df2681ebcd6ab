"""What the API server accepts, as plain data and pure functions."""
