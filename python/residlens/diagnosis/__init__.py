"""The parts of a diagnosis: the test for a pattern, the error model, and the result."""
