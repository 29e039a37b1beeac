"""The table contract, the time axis, and reading and joining files."""
