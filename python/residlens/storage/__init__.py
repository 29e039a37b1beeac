"""Writing to disk: atomic outputs, and the one saved format."""
