"""Find when a process-based model is wrong, what goes with the error, and how to correct it.

Every public name is imported on first use, so that ``import residlens`` loads no numerical library.
"""

from residlens.errors import ResidlensError
from residlens.lazy import export_lazily

__version__ = "0.1.0"

_HOMES = {
    "read_table": "table.read",
    "join": "table.join",
    "diagnose": "diagnose",
    "explain": "explain",
    "cluster": "clusters",
    "compare": "compare",
    "correct": "correct",
    "regionalise": "regionalise",
    "load": "storage.archive",
}
_MODULES = ("demo", "glue", "learners", "metrics", "models", "r", "trees")

__all__ = ["ResidlensError", *_HOMES, *_MODULES]

export_lazily(__name__, _HOMES, _MODULES)
