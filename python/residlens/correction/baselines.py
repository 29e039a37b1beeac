"""The plain corrections that a learner has to beat. Each is linear in a few terms, with coefficients for each site.

- ``bias removal`` subtracts the mean residual.
- ``scaling`` gives an amount the observed volume, and any other quantity the observed mean and spread.
- ``symptoms`` mends offset, scale, timing, damping and seasonal timing together, by weighted least squares on the
  simulation, its recent changes and the calendar. A shift or a filter to first order, it needs no later row.
"""

import numpy as np

from residlens.correction.design import WAVES
from residlens.correction.sample import Sample

BASELINES = ("bias removal", "scaling", "symptoms")
_PRIOR_ROWS = 5  # Each site is given so many rows that are like those of all sites.
_RIDGE = 1e-3


def fit_baselines(sample: Sample) -> np.ndarray:
    """Coefficients, sites x terms x baselines."""
    terms, residual = _terms(sample, sample.X), sample.residual
    columns = np.column_stack([terms, residual])
    plain, weighted = (_mean_products(each, sample) for each in (columns, columns / sample.size[:, None]))
    found = np.zeros((sample.sites, terms.shape[1], len(BASELINES)))
    found[:, 0, 0] = bias = plain[:, 0, -1]

    centre, scale, mean = sample.design.centre[0], sample.design.scale[0], plain[:, 0, 1]
    if sample.design.relative:
        slope = scale * bias / np.maximum(centre + scale * mean, 1e-9 * scale)
    else:
        variance, covariance = plain[:, 1, 1] - mean**2, plain[:, 1, -1] - mean * bias
        observed = np.maximum(scale**2 * variance - 2 * scale * covariance + plain[:, -1, -1] - bias**2, 0)
        slope = np.where(variance > 1e-9, scale - np.sqrt(observed / np.maximum(variance, 1e-9)), 0)
    found[:, 0, 1], found[:, 1, 1] = bias - slope * mean, slope

    penalty = _RIDGE * weighted[:, :1, :1] * np.diag(np.arange(terms.shape[1]) > 0)
    found[:, :, 2] = np.linalg.solve(weighted[:, :-1, :-1] + penalty, weighted[:, :-1, -1:])[..., 0]
    return found


def predict_baselines(coefficients: np.ndarray, sample: Sample, X: np.ndarray, site: np.ndarray) -> np.ndarray:
    """The residual, rows x baselines, for the inputs ``X`` at known sites."""
    return np.einsum("ij,ijk->ik", _terms(sample, X), coefficients[site])


def _terms(sample: Sample, X: np.ndarray) -> np.ndarray:
    """1, the simulation, its rises, and the cycles. The simulation is the first feature."""
    features = sample.design.features
    rises = [one.transform == "rise" and one.driver == features[0].driver for one in features]
    waves = X[:, [one.transform in WAVES for one in features]] * sample.size[:, None]
    return np.ascontiguousarray(np.column_stack([np.ones(len(X)), X[:, 0], X[:, rises], waves]))


def _mean_products(columns: np.ndarray, sample: Sample) -> np.ndarray:
    """Sites x columns x columns."""
    by_site = np.split(columns, np.searchsorted(sample.site, np.arange(1, sample.sites)))
    sums, rows = np.array([own.T @ own for own in by_site]), np.array([len(own) for own in by_site])
    return (sums + _PRIOR_ROWS * sums.sum(axis=0) / rows.sum()) / (rows[:, None, None] + _PRIOR_ROWS)
