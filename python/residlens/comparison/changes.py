"""The change of error from one simulation to another in groups of rows, each with its interval and verdict."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.sums import ErrorSums

_COLUMNS = ["rows", "rmse_before", "rmse_after", "change", "lower", "upper", "verdict", "bias_before", "bias_after"]
_NUMBERS = dict.fromkeys([name for name in _COLUMNS if name != "verdict"], float) | {"rows": "int64"}


def change_table(kind: str, groups: Iterable[tuple[Any, ErrorSums | None, float]]) -> pd.DataFrame:
    """A row for each group, from its name, its sums of two models' errors, and the chance of a false verdict."""
    found = {name: _change(sums, alpha) for name, sums, alpha in groups}
    table = pd.DataFrame(list(found.values()), index=pd.Index(list(found), name=kind), columns=_COLUMNS)
    return table.astype(_NUMBERS)  # An empty table would hold objects, which R reads as text.


def _change(sums: ErrorSums | None, alpha: float) -> dict[str, Any]:
    if sums is None:
        return {"rows": 0, "verdict": "unclear"}
    [change], [verdict] = sums.changes(np.array([0]), np.array([1]), alpha)
    return dict(zip(_COLUMNS, (sums.count, *sums.rmse, *change, str(verdict), *sums.bias), strict=True))
