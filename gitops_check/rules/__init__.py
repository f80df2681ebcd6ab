"""One module for each fault. It holds the rule's description and its decision; docs/architecture.md shows how."""
