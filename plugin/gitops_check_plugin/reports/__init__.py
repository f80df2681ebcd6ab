"""One module for each output format, with `write(report, out)`."""
