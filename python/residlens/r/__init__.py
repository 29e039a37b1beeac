"""The bridge to R: fitted models, caret learners and R functions. docs/r.md is the manual.

Python reaches R through rpy2, and the R package reaches Python through reticulate. Both carry the same plain nodes,
which ``values.py`` and ``values.R`` make and read, and both run the R code in this folder.
"""

from residlens.lazy import export_lazily

_HOMES = {
    "read_model": "reading",
    "caret": "learner",
    "Caret": "learner",
    "learner_named": "learner",
    "function": "session",
    "source": "session",
}

__all__ = list(_HOMES)

export_lazily(__name__, _HOMES)
