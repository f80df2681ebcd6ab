"""The command line. No name in this package is public."""
