"""The views of GLUE's results."""
