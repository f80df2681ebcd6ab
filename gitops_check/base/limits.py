"""Bounds on input and on the tools' work. Each is well above real use; docs/limits.md lists them."""

MB = 1_000_000

# The largest operators ship about 15 MB of CRDs in one file.
FILE_BYTES = 50 * MB
# CRD schemas reach about 40 levels. Python's own recursion, in json and copy, ends near 1000.
NESTING = 200
# Nodes that aliases may add to one document: enough for any hand-written file, far too few for a bomb.
ALIAS_NODES = 1_000_000
RENDER_BYTES = 100 * MB
# Argo CD's own limit for one command.
TOOL_SECONDS = 90.0
TOOL_MEMORY_BYTES = 4000 * MB
# Stops a parent that renders new children for ever.
APPLICATIONS = 20_000
GENERATIONS = 100
