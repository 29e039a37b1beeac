"""Choosing among very many inputs, so that the time to fit hardly grows with their number."""

import numpy as np

from residlens.correction.design import WAVES
from residlens.correction.sample import Sample

MOST_INPUTS = 200
_MOST_ROWS = 8000


def screened(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """All columns or, of too many, those that go most with the residual of ``rows`` (after Fan and Lv 2008).

    A column's merit is the sum of the squared correlations of x and of |x - mean(x)|. The simulation and the calendar
    are always kept.
    """
    features = sample.design.features
    if len(features) <= MOST_INPUTS:
        return np.arange(len(features))
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    X, y = sample.X[rows], sample.residual[rows] / sample.size[rows]
    y = ((y - y.mean()) / (y.std() or 1.0)).astype(np.float32)
    merit = np.array([np.inf if one.driver == features[0].driver or one.transform in WAVES else 0 for one in features])
    for _ in range(2):
        X = X - X.mean(axis=0)
        merit = merit + np.einsum("i,ij->j", y, X) ** 2 / np.maximum(np.einsum("ij,ij->j", X, X), 1e-12)
        X = np.abs(X)
    return np.sort(np.argsort(-merit, kind="stable")[:MOST_INPUTS])
