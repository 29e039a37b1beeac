"""The parts of ``regionalise``."""
