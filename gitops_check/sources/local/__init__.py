"""The user's own checkouts: the working tree, its clone and the revision that --base names."""
