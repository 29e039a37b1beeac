"""Shapley values of a model that turns out to be a sum of one term for each variable.

If f(x) = c + sum_j f_j(x_j), variable j's value is f_j(x_j) less its mean over the background (Strumbelj and
Kononenko 2014). That covers linear models with any coding, polynomials, offsets and additive splines, from any library.
"""

from collections.abc import Callable

import numpy as np

_MIXTURES = 200


def additive_values(
    predict: Callable[[np.ndarray], np.ndarray], rows: int, background: int, groups: int
) -> tuple[np.ndarray, float] | None:
    """Rows x groups, and the baseline; or None if the model is no such sum. ``predict`` is as in ``agnostic``.

    The sum must hold on random mixtures of rows, and then on every row.
    """
    mixtures = np.random.default_rng(0).integers(-background, rows, size=(_MIXTURES, groups))
    if _terms(predict, mixtures) is None:
        return None
    found = _terms(predict, np.broadcast_to(np.arange(-background, rows)[:, None], (background + rows, groups)))
    if found is None:
        return None
    terms, whole = found
    return terms[background:] - terms[:background].mean(axis=0), float(whole[:background].mean())


def _terms(predict: Callable[[np.ndarray], np.ndarray], donors: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """What each group adds to one background row, and the whole predictions, if those are the sums."""
    groups = np.arange(donors.shape[1])
    whole, anchor = predict(donors), predict(np.full((1, len(groups)), -1))
    terms = np.column_stack([predict(np.where(groups == group, donors, -1)) - anchor for group in groups])
    single = np.array_equal(whole, whole.astype(np.float32)) and not np.array_equal(whole, whole.round())
    rounding = (len(groups) + 2) * (2.0**-22 if single else 1e-12) * np.abs(whole).max()
    return (terms, whole) if np.abs(anchor + terms.sum(axis=1) - whole).max() <= rounding else None
