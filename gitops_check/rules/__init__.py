"""One module per fault: facts in, findings out, no I/O."""
