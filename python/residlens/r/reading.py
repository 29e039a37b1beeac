"""Read a model that was trained in R."""

import os
from typing import Any

from residlens.errors import ResidlensError, whole_number
from residlens.r import session
from residlens.r.models import ModelInR, TreesFromR, described


def read_model(source: Any, *, trees: int | None = None) -> TreesFromR | ModelInR:
    """A fitted model, from the path of an ``.rds`` file or from an rpy2 object.

    ``trees`` is how many of a gbm's trees to use: by default, as many as ``predict.gbm`` would.
    Opening an ``.rds`` file can run R code that it holds, so open only files that you trust.
    """
    trees = None if trees is None else whole_number("trees", trees, 1)
    if isinstance(source, str | os.PathLike):
        return described(session.script("read_model")(session.existing(source), trees))
    model = session.from_rpy2(source) or source
    if not isinstance(model, TreesFromR | ModelInR):
        raise ResidlensError(f"Expected a model fitted in R, or its .rds file, not a {type(source).__name__}.")
    if trees is not None:
        raise ResidlensError("trees= applies to a model that is read from a file. Write it with saveRDS() first.")
    return model
