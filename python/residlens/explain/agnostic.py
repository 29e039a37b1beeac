"""Shapley values of any prediction function, by the shap library."""

from collections.abc import Callable

import numpy as np

from residlens.progress import progress

BACKGROUND_ROWS = 32
_MOST_EXACT_GROUPS = 5
_PERMUTATIONS = 2  # Each is walked both ways, which is exact for interactions between pairs.
_CHUNK = 100


def shapley_values(
    predict: Callable[[np.ndarray], np.ndarray], rows: int, background: int, groups: int, seed: int
) -> np.ndarray:
    """Rows x groups. A player is a group of columns, so that a driver's lags come and go together.

    ``predict`` is given donors, cases x groups: the row that lends each group its values. Explained rows count from 0,
    and background rows from -1 downwards. Values of any type can be mixed in this way.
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
