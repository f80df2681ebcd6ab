"""The HTTPS server and its routes. Nothing here knows what a verdict is."""
