"""Who owns what, and one module for each way of drawing it."""
