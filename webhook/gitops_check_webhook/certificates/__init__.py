"""Issues, shares and rotates the serving certificate."""
