"""Applications that fight over an object, or over each other."""
