"""Check converted trees against the predictions of the model that they came from."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.trees.ensemble import Ensemble

_ROWS = 48
_LARGEST = 1e30  # Libraries refuse what float32 cannot hold.


class MismatchError(ResidlensError):
    """Our form of a model does not give the model's own predictions."""


def telling_rows(rows: Any) -> Any:
    """A few rows of a table or an array: an even spread, some with gaps, and some that hold a column's extreme."""
    table = pd.DataFrame(rows, copy=False)
    if len(table) <= 3 * _ROWS:
        return rows
    numbers = [column for _, column in table.select_dtypes("number").items() if column.notna().any()]
    extremes = np.unique([place for column in numbers for place in (column.argmin(), column.argmax())]).astype(int)
    kinds = np.arange(len(table)), np.flatnonzero(table.isna().any(axis=1)), extremes
    return rows.take(np.unique(np.concatenate([kind[:: len(kind) // _ROWS + 1] for kind in kinds])), axis=0)


def probe(ensemble: Ensemble) -> np.ndarray:
    """Made-up rows, for when there are no real ones: values on and just above the thresholds, and category codes.

    The last quarter have gaps.
    """
    nodes, random = ensemble.nodes, np.random.default_rng(0)
    splits = np.flatnonzero((nodes.column >= 0) & (np.abs(nodes.threshold) < _LARGEST))
    splits = splits[np.argsort(nodes.column[splits], kind="stable")]
    used, first, counts = np.unique(nodes.column[splits], return_index=True, return_counts=True)
    drawn = splits[first + random.integers(counts, size=(_ROWS, len(used)))]
    edges = nodes.threshold[drawn]
    edges = np.where(random.random(drawn.shape) < 0.5, edges, np.nextafter(edges, np.inf))
    rows = np.zeros((_ROWS, ensemble.inputs.count))
    rows[:, used] = np.where(nodes.subset[drawn] < 0, edges, random.integers(nodes.subsets.shape[1], size=drawn.shape))
    for column, labels in ensemble.inputs.levels.items():
        rows[:, column] = random.integers(len(labels), size=_ROWS) if labels else np.nan
    gappy = rows[-_ROWS // 4 :]
    gappy[random.random(gappy.shape) < 0.3] = np.nan
    return rows


def labelled(codes: np.ndarray, labels: dict[int, Any], names: list[str] | None) -> pd.DataFrame:
    """A probe as a table, in which each column of ``labels`` holds those in place of its codes."""
    table = pd.DataFrame(codes)
    for column, known in labels.items():
        table[column] = table[column].map(dict(enumerate(known)))
    return table if names is None else table.set_axis(names, axis=1)


def check(ensemble: Ensemble, rows: Any, theirs: np.ndarray, *, single: bool) -> None:
    """Raise ``MismatchError`` unless the trees give ``theirs`` for these rows, wherever that is finite.

    They may differ by rounding: a unit in the last place for each tree, if the source sums in ``single`` precision.
    """
    try:
        margin = ensemble.walk(rows)
    except ResidlensError as error:
        raise MismatchError(f"The converted trees cannot read rows that the model itself can. {error}") from None
    rounding = (ensemble.n_trees + 8) * 2.0**-23 if single else 1e-10
    with np.errstate(over="ignore", invalid="ignore"):
        slack = rounding * (np.abs(margin) + abs(ensemble.intercept) + np.abs(ensemble.nodes.value).max(initial=0))
        low, high = ensemble.response(margin - slack), ensemble.response(margin + slack)
        last_place = rounding * np.abs(theirs) + np.finfo(np.float32).tiny
        wrong = np.isfinite(theirs) & ~((theirs >= low - last_place) & (theirs <= high + last_place))
    if wrong.any():
        row = wrong.argmax()
        raise MismatchError(
            f"The converted trees differ from the model's own predict on {wrong.sum()} of {len(wrong)} rows checked "
            f"({ensemble.response(margin)[row]:.7g} against {theirs[row]:.7g})."
        )
