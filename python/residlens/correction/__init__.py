"""The parts of ``correct``: inputs with memory, a blend of learners, shrinkage, and conformal intervals."""
