"""Inputs that a row cannot supply: a driver is missing, or its memory is too short, too sparse or too old.

Each input has an age: how many steps old, on average, the values behind it are. One whose age or number of values is
unlike those in training is unknown. It is estimated by regression on the row's other inputs, and what that regression
misses on some rows of held-out periods, the donors, shows what else it might have been.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from residlens.correction.sample import Sample
from residlens.learners.forms import ZScores, row_products
from residlens.storage.stored import Stored

DONOR_FREEDOM = 10  # independent values: they are few, and those of one period are alike
_MOST_ROWS = 10_000
_DONORS = 6  # from each period
_PENALTY = 0.01  # of an input's variance
_SHORT, _STALE = 0.3, 1.1  # times the usual age or count
_CLOCK_CHANGE = 0.05  # steps


@dataclass(frozen=True, eq=False)
class Imputer(Stored):
    """The usual ages of the inputs, and how the inputs go together."""

    youngest: np.ndarray
    oldest: np.ndarray
    fewest: np.ndarray
    inputs: ZScores
    correlation: np.ndarray
    elsewhere: np.ndarray  # for each period, the correlation outside it
    donors: np.ndarray  # periods x rows x inputs, in z-scores

    @classmethod
    def of(cls, sample: Sample) -> "Imputer":
        sample = sample[np.arange(0, len(sample.X), -(-len(sample.X) // _MOST_ROWS))]
        young, usual, old = np.quantile(sample.age, [0.1, 0.5, 0.95], axis=0, method="lower")
        youngest = np.where(
            (sample.design.half_lives > 0) & np.isfinite(usual), np.minimum(_SHORT * usual, young), -np.inf
        )
        # An exponentially weighted mean of an endless record is half-life / ln 2 old.
        oldest = _STALE * np.maximum(old, sample.design.half_lives / np.log(2)) + _CLOCK_CHANGE
        few, many = np.quantile(sample.count, [0.1, 0.5], axis=0)
        inputs = ZScores.of(sample.X)
        z = inputs.apply(sample.X)
        folds, spread = sample.folds(), (np.arange(_DONORS) + 0.5) / _DONORS
        elsewhere = np.array([_mean_products(z[fold.train]) for fold in folds])
        donors = np.array([z[fold.test[(spread * len(fold.test)).astype(int)]] for fold in folds])
        return cls(youngest, oldest, np.minimum(_SHORT * many, few), inputs, _mean_products(z), elsewhere, donors)

    def find(self, sample: Sample) -> np.ndarray:
        """Rows x inputs: which are unknown."""
        return (sample.age < self.youngest) | (sample.age > self.oldest) | (sample.count < self.fewest)

    def filled(self, sample: Sample) -> Sample:
        """The same rows, with each unknown input estimated."""
        X = sample.X.copy()
        for rows, unknown in _alike(self.find(sample)):
            z = row_products(self.inputs.apply(X[rows])[:, ~unknown], _weights(self.correlation, unknown))
            X[np.ix_(rows, unknown)] = z * self.inputs.scale[unknown] + self.inputs.centre[unknown]
        return replace(sample, X=X)

    def alternatives(self, X: np.ndarray, unknown: np.ndarray) -> Iterator[np.ndarray]:
        """For each donor, the filled inputs ``X`` with the error that their estimates make on that donor."""
        kinds, kind = list(_alike(unknown)), np.zeros(len(X), int)
        for correlation, donors in zip(self.elsewhere, self.donors, strict=True):
            errors = np.zeros((len(donors), len(kinds) + 1, X.shape[1]))
            for number, (rows, columns) in enumerate(kinds, start=1):
                kind[rows] = number
                errors[:, number, columns] = donors[:, columns] - donors[:, ~columns] @ _weights(correlation, columns)
            yield from ((X + (error * self.inputs.scale)[kind]).astype(np.float32) for error in errors)


def _mean_products(z: np.ndarray) -> np.ndarray:
    return z.T @ z / len(z)


def _alike(unknown: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows that lack the same inputs, and those inputs."""
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(unknown.any(axis=1)):
        groups.setdefault(unknown[row].tobytes(), []).append(int(row))
    return ((np.array(rows), unknown[rows[0]]) for rows in groups.values())


def _weights(correlation: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The ridge regression (known x unknown) of the unknown inputs on the rest."""
    known = correlation[~unknown]
    return np.linalg.solve(known[:, ~unknown] + _PENALTY * np.eye(len(known)), known[:, unknown])
