"""The parts of ``compare``: groups of rows, and the change of error in each with its interval."""
