"""How a run's error is measured: as it is, and filtered so that each row brings new evidence of equal weight."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import orth, solve_banded
from scipy.optimize import nnls

from residlens.stats.folds import periods
from residlens.stats.transforms import Transform
from residlens.table.censoring import nearest_allowed

FOLDS, BLOCKS_IN_A_FOLD = 5, 4
_PLAIN = 0.15  # the weight of the plain error, beside the filtered one
_MOST_MEMORY = 0.98  # At 1 the filter would be blind to a bias.
_LEAST_VARIANCE = 0.02  # of the mean variance


def as_measured(simulated: np.ndarray, limit: np.ndarray, censored: np.ndarray) -> np.ndarray:
    """A simulation that is beyond a detection limit, as the sample was, has no error there."""
    return nearest_allowed(simulated, -censored, limit) if censored.any() else simulated


@dataclass(frozen=True, eq=False)
class Target:
    """The observations that choose a change. ``rows`` are their places among all rows, by site and time."""

    rows: np.ndarray
    observed: np.ndarray
    censored: np.ndarray  # -1 or 1 where an observation is only known to be below or above that value
    site: np.ndarray
    tick: np.ndarray
    transform: Transform | None
    spread: np.ndarray  # by row: the site's scale, so that sites count alike

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Rows x columns, in the units in which errors are taken."""
        if self.transform is None:
            return np.asarray(values / self.spread[:, None])
        values = self.transform.apply(values, self.site[:, None])
        return values if self.transform.kind == "log" else np.asarray(values / np.sqrt(self.spread)[:, None])

    def errors(self, simulations: np.ndarray) -> np.ndarray:
        """Rows x runs, from runs x all rows."""
        return self.scaled(self._seen(simulations)) - self._observed

    def untransformed_errors(self, simulations: np.ndarray) -> np.ndarray:
        """The same with no transform."""
        return np.asarray((self._seen(simulations) - self.observed[:, None]) / self.spread[:, None])

    def _seen(self, simulations: np.ndarray) -> np.ndarray:
        return as_measured(np.atleast_2d(simulations)[:, self.rows], self.observed, self.censored).T

    @cached_property
    def _observed(self) -> np.ndarray:
        return self.scaled(self.observed[:, None])

    @cached_property
    def block(self) -> np.ndarray:
        """Each row's long block of time. Consecutive blocks make up a fold."""
        return periods(self.tick, FOLDS * BLOCKS_IN_A_FOLD)

    @cached_property
    def by_block(self) -> sparse.csr_array:
        """Multiply it by a misfit's terms x columns, for their sums in each block."""
        block = np.tile(self.block, 2)
        return sparse.csr_array((np.ones(len(block)), (block, np.arange(len(block)))))

    @cached_property
    def by_fold(self) -> np.ndarray:
        """Folds x blocks."""
        blocks = self.block.max() + 1
        return np.asarray(np.arange(blocks) * FOLDS // blocks == np.arange(FOLDS)[:, None], dtype=float)

    def held_out_loss(self, error: np.ndarray, patterns: np.ndarray) -> np.ndarray:
        """Blocks x patterns: the squared error left by each pattern, when it is fitted on the other folds.

        ``error`` has a misfit's terms, and ``patterns`` is terms x patterns x a pattern's columns.
        """
        rows, count, width = patterns.shape
        squares = (patterns[:, :, :, None] * patterns[:, :, None, :]).reshape(rows, -1)
        gram = (self.by_block @ squares).reshape(-1, count, width, width)
        score = (self.by_block @ (patterns.reshape(rows, -1) * error[:, None])).reshape(-1, count, width, 1)
        others = 1 - self.by_fold
        inverse = np.linalg.pinv(np.tensordot(others, gram, 1), rcond=1e-10, hermitian=True)
        size = (inverse @ np.tensordot(others, score, 1))[self.by_fold.argmax(axis=0)]
        return np.asarray((self.by_block @ error**2)[:, None] + (size * (gram @ size - 2 * score)).sum(axis=(2, 3)))


@dataclass(frozen=True, eq=False)
class Misfit:
    """A sum of squares with two terms for each row: w_t (e_t - phi^gap e_t-1), and e_t itself, lightly weighted.

    The first alone would be generalised least squares, which all but ignores a wrong volume: with it, snow that was
    never caught is 7% of the misfit, where it is 60% of the plain error. Both keep the mean error, which is evidence
    here, and lose their projection on ``nuisance``.
    """

    target: Target
    memory: np.ndarray  # phi^gap, by row
    weight: np.ndarray
    nuisance: np.ndarray  # terms x orthonormal columns

    def __call__(self, simulations: np.ndarray) -> np.ndarray:
        """The filtered errors, as terms x runs."""
        return self.filtered(self.target.errors(simulations))

    def filtered(self, columns: np.ndarray) -> np.ndarray:
        """Terms x columns, from errors or changes in them, as rows x columns."""
        return self.weighted(self.innovations(columns))

    def innovations(self, columns: np.ndarray) -> np.ndarray:
        """The first step: what the row before does not predict, above the plain values."""
        return np.vstack([columns - self.memory[:, None] * np.roll(columns, 1, axis=0), columns])

    def weighted(self, innovations: np.ndarray) -> np.ndarray:
        """The second step."""
        columns = innovations * self.weight[:, None]
        return np.asarray(columns - self.nuisance @ (self.nuisance.T @ columns))

    def on_innovations(self, patterns: np.ndarray) -> np.ndarray:
        """Rows x columns q, such that q'z is patterns'terms, where z are the first of a run's two sets of terms.

        The plain terms have memory, so their signs cannot be flipped in short blocks. But they are sums of earlier
        innovations, whose signs can: a pattern's weight is carried back to those by the transposed filter.
        """
        rows = len(self.memory)
        bands = np.array([-self.memory, np.ones(rows)])
        carried = solve_banded((0, 1), bands, patterns[rows:] * self.weight[rows:, None], check_finite=False)
        return np.asarray(patterns[:rows] + carried / self.weight[:rows, None])

    def mostly_plain(self) -> "Misfit":
        """The two terms with their weights exchanged, for a calibration, which must get volumes right."""
        weight = self.weight * np.repeat([_PLAIN, 1 / _PLAIN], len(self.memory)) ** 0.5
        return replace(self, weight=weight, nuisance=self.nuisance[:, :0])

    def without(self, columns: np.ndarray) -> "Misfit":
        """A misfit that is blind to these changes in the error too."""
        filtered = self.innovations(columns) * self.weight[:, None]
        size = np.linalg.norm(filtered, axis=0)
        both = np.hstack([self.nuisance, filtered[:, size > 0] / size[size > 0]])
        return replace(self, nuisance=orth(both, 1e-6) if both.size else both)


def fit_misfit(target: Target, simulated: np.ndarray, noisy: np.ndarray, drawn_in: np.ndarray) -> Misfit:
    """Learn the memory and the spread of one run's error. ``noisy`` and ``drawn_in`` are those of ``noisy_runs``.

    The variance of an innovation is a + b level² + c v, with a, b, c ≥ 0. Here v is its variance over the noisy runs,
    or without them the run's squared change in a step. What noise does on average is the nuisance.
    """
    error = target.errors(simulated)
    level, rows = target.scaled(simulated[target.rows, None]), len(error)
    interval = np.where(np.diff(target.site, prepend=-1) == 0, np.diff(target.tick, prepend=0), np.inf)
    gap = np.maximum(interval / np.median(interval[np.isfinite(interval)]), 1)
    spread, pairs = target.errors(noisy) - error, np.flatnonzero(gap < 1.5)
    rise = np.where(np.isfinite(gap), level[:, 0] - np.roll(level[:, 0], 1), 0) ** 2
    weight = np.ones(rows)
    for _ in range(3):
        now, before = (error[pairs - lag, 0] * weight[pairs] for lag in (0, 1))
        phi = float(np.clip(now @ before / (before @ before or 1), 0, _MOST_MEMORY))
        misfit = Misfit(target, phi**gap, weight, np.zeros((2 * rows, 0)))
        squares, *noise = misfit.innovations(np.hstack([error, spread]))[:rows].T ** 2
        after_gap = (1 - misfit.memory**2) / (1 - phi**2)
        sources = [np.mean(noise, axis=0)] if noise else [rise, np.roll(rise, 1)]
        terms = np.column_stack([after_gap, after_gap * (level[:, 0] - min(level.min(), 0)) ** 2, *sources])
        terms /= np.maximum(terms.mean(axis=0), 1e-300)
        for _ in range(2 if squares.any() else 0):
            variance = terms @ nnls(terms * weight[:, None] ** 2, squares * weight**2)[0]
            weight = np.maximum(variance, _LEAST_VARIANCE * squares.mean()) ** -0.5
    misfit = replace(misfit, weight=np.append(weight, np.full(rows, np.sqrt(_PLAIN / (np.mean(error**2) or 1)))))
    on_average = [spread.mean(axis=1)] if len(noisy) else []
    return misfit.without(np.column_stack([target.errors(drawn_in) - error, *on_average]))
