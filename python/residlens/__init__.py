"""Find when a process-based model is wrong, what goes with the error, and how to correct it.

Every public name is imported on first use, so that ``import residlens`` loads no numerical library.
"""

from typing import TYPE_CHECKING, Any

from residlens.errors import ResidlensError
from residlens.lazy import export_lazily

if TYPE_CHECKING:  # For editors and type checkers, which cannot follow imports on first use.
    from residlens import demo, metrics, trees
    from residlens.clusters import cluster
    from residlens.comparison.compare import compare
    from residlens.correction.correct import correct
    from residlens.diagnosis.diagnose import diagnose
    from residlens.explain import explain
    from residlens.location.locate import locate
    from residlens.location.parameters import locate_plan
    from residlens.regionalisation.regionalise import regionalise
    from residlens.storage.archive import load
    from residlens.table.join import join
    from residlens.table.read import read_table

    glue: Any
    learners: Any
    models: Any
    r: Any

__version__ = "0.1.0"

_HOMES = {
    "read_table": "table.read",
    "join": "table.join",
    "diagnose": "diagnosis.diagnose",
    "explain": "explain",
    "cluster": "clusters",
    "compare": "comparison.compare",
    "correct": "correction.correct",
    "locate": "location.locate",
    "locate_plan": "location.parameters",
    "regionalise": "regionalisation.regionalise",
    "load": "storage.archive",
}
_MODULES = ("demo", "glue", "learners", "metrics", "models", "r", "trees")

__all__ = ["ResidlensError", *_HOMES, *_MODULES]

export_lazily(__name__, _HOMES, _MODULES)
