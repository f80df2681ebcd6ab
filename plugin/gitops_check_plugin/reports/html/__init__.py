"""One self-contained page, which loads nothing from anywhere."""
