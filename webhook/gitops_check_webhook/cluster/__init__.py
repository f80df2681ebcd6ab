"""What a replica reads from the API server, and what it writes there."""
