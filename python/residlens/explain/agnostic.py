"""Shapley values of any prediction function, by the shap library."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from residlens.progress import progress

BACKGROUND_ROWS = 32
_MOST_EXACT_GROUPS = 5
_PERMUTATIONS = 2  # Each is walked both ways, which is exact for interactions between pairs.
_CHUNK = 100


def is_exhaustive(background: int, groups: int) -> bool:
    """Whether every coalition is tried, against every background row."""
    return groups <= _MOST_EXACT_GROUPS and background <= BACKGROUND_ROWS


def by_donors(
    predict: Callable[[Any], np.ndarray], rows: Any, background: Any, group: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """``predict`` as a function of donors, cases x groups: the row that lends each group of columns its values.

    Explained rows count from 0, and background rows from -1 downwards. Columns keep their types, whatever those are.
    """
    if not isinstance(rows, pd.DataFrame):
        array = np.vstack([rows, background])
        return lambda donors: predict(array[donors[:, group], np.arange(len(group))])
    pool = pd.concat([rows, background.set_axis(rows.columns, axis=1)], ignore_index=True)
    for name, column in rows.select_dtypes("category").items():  # The rows' own codes stay as they are.
        new = pd.Index(pool[name].dropna().unique().tolist()).difference(column.cat.categories)
        pool[name] = (
            pool[name].astype(object).astype(column.cat.add_categories(new).dtype if len(new) else column.dtype)
        )
    arrays = [(name, column.array, one) for one, (name, column) in zip(group, pool.items(), strict=True)]

    def mixed(donors: np.ndarray) -> np.ndarray:
        table = pd.DataFrame({name: array[donors[:, one]] for name, array, one in arrays})
        table.attrs = rows.attrs  # They say which times were R's dates.
        return predict(table)

    return mixed


def shapley_values(
    predict: Callable[[np.ndarray], np.ndarray], rows: int, background: int, groups: int, seed: int
) -> np.ndarray:
    """Rows x groups. A player is a group of columns, so that a driver's lags come and go together.

    ``predict`` is made by ``by_donors``.
    """
    import shap

    def model(donors: np.ndarray) -> np.ndarray:
        return predict(np.rint(donors).astype(int))

    def donors(numbers: np.ndarray) -> np.ndarray:
        return np.repeat(numbers[:, None], groups, axis=1).astype(float)

    masker = shap.maskers.Independent(donors(-1 - np.arange(background)), max_samples=background)
    state, parts = np.random.get_state(), []  # noqa: NPY002 (shap seeds numpy's global generator.)
    try:
        if groups <= _MOST_EXACT_GROUPS:
            explainer, budget = shap.ExactExplainer(model, masker), 2**groups
        else:
            explainer, budget = shap.PermutationExplainer(model, masker, seed=seed), _PERMUTATIONS * (2 * groups + 1)
        with progress("Explaining", rows) as advance:
            for chunk in np.array_split(np.arange(rows), -(-rows // _CHUNK)):
                parts.append(explainer(donors(chunk), max_evals=budget, batch_size=budget, silent=True).values)
                advance(len(chunk))
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return np.concatenate(parts).reshape(rows, groups)
