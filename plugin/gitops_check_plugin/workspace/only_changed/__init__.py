"""Works out from the changed files what a comparison need not check, above all for --only-changed."""
