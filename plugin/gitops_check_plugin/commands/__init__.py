"""One module for each command, with `run(options) -> int`. Only the one that is called gets imported."""
