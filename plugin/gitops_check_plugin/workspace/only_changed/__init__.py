"""For --only-changed: works out from the changed files, with no render, what need not be checked."""
