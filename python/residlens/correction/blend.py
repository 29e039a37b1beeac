"""How much of each candidate to use, judged as it will be used: trained on the past, and scored on what follows.

The weights are those that would have left the least squared error, among weights that are not negative and sum to one
(stacking: Breiman 1996). Leaving the simulation alone is a candidate like the others. The blend is applied only if
its gain in those later periods is beyond chance, and only as far as that gain still lasts.
"""

from dataclasses import dataclass

import numpy as np

from residlens.correction.drift import sure_trend
from residlens.correction.sample import Sample
from residlens.learners.forms import row_products
from residlens.stats.autocorrelation import autocorrelation, mean_by_time
from residlens.stats.margin import mean_margins
from residlens.storage.stored import Stored

FACTORS = ["stacking", "evidence", "recency"]
_ALPHA = 0.2  # two-sided
_ENOUGH_ERRORS, _LONGEST_MEMORY = 100, 6  # independent errors; and times to one of them
_PLAIN, _PLAIN_CHANGES = 0.5, 0.8  # the most that a plain pattern leaves: of each period's RMSE, and of the changes'
_PRIOR_ROWS = 30  # A site is given so many rows that bear out the whole correction.
_LATEST = 0.1  # of the rows
_AHEAD = 0.25  # of the record's length


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each row's predictions (rows x candidates) by a committee that saw nothing of the row's ``fold``."""

    sample: Sample
    predicted: np.ndarray
    fold: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.sample[rows], self.predicted[rows], self.fold[rows])


@dataclass(frozen=True, eq=False)
class Blend(Stored):
    """Weights that sum to one, and the share of the result that is applied."""

    weights: np.ndarray
    strength: float = 1.0

    def apply(self, predicted: np.ndarray) -> np.ndarray:
        return self.strength * row_products(predicted, self.weights)


def stacked(held: HeldOut, learners: int | None = None, say: np.ndarray | float = 1.0) -> Blend:
    """The best blend of every candidate and of no correction; or only of the last ones, the ``learners``.

    Errors count relative to their size, so that a few floods do not set the weights. But floods must not pay for a
    gain at low flows: no more of the blend is kept than is best for the errors as they are. ``say`` weighs each
    row's squared error.
    """
    errors = np.column_stack([np.zeros(len(held.fold)), held.predicted]) - held.sample.residual[:, None]
    used, weights = slice(-(learners or 0), None), np.zeros(errors.shape[1])
    weights[used] = _simplex_weights(errors[:, used] * (np.sqrt(say) / held.sample.size)[:, None])
    total = weights[1:].sum()
    blend = Blend(weights[1:] / (total or 1.0), 1.0 if learners or not weights[0] else float(total))
    if learners or not held.sample.design.relative or not (whole := blend.apply(held.predicted)).any():
        return blend
    return Blend(blend.weights, blend.strength * float(np.clip(whole @ held.sample.residual / (whole @ whole), 0, 1)))


def choose_blend(held: HeldOut, whole: Sample, dated: bool) -> tuple[Blend, list[float]]:
    """The blend for forward predictions of the record ``whole``, and the ``FACTORS`` that set its strength.

    The k-th period counts sqrt(k) times: it was predicted from about k times the rows, so more as the future will be.
    """
    blend, sample = stacked(held, say=np.sqrt(held.fold + 1)), held.sample
    residual, predicted = sample.residual / sample.size, blend.apply(held.predicted) / sample.size
    if not predicted.any():
        return Blend(blend.weights, 0.0), [0.0, 1.0, 1.0]
    evidence = _evidence(residual, predicted, held, len(np.unique(whole.tick)), dated)
    recency = _recency(residual, predicted, sample.tick, sure_trend(whole.residual / whole.size, whole.tick), dated)
    return Blend(blend.weights, blend.strength * min(evidence, recency)), [blend.strength, evidence, recency]


def site_shares(sample: Sample, correction: np.ndarray) -> np.ndarray:
    """The share of a held-out ``correction`` that each site bore out, by least squares. The last is for other sites."""
    if sample.sites == 1 or not correction.any():
        return np.ones(sample.sites + 1)

    def slopes(residual: np.ndarray, taken: np.ndarray) -> np.ndarray:
        borne, whole = (np.bincount(sample.site, taken * one, sample.sites + 1) for one in (residual, taken))
        prior = _PRIOR_ROWS * np.mean(taken**2)
        return np.clip((borne + prior) / (whole + prior), 0, 1)

    relative = slopes(sample.residual / sample.size, correction / sample.size)
    return np.minimum(relative, slopes(sample.residual, correction))


def _simplex_weights(errors: np.ndarray) -> np.ndarray:
    """Minimise |errors w|^2 for w >= 0 with sum(w) = 1. Candidates that err alike share their weight."""
    from scipy.optimize import nnls

    products = errors.T @ errors
    if not products.diagonal().all():  # the first, and so the simplest, of those that are exact
        return np.eye(len(products))[products.diagonal().argmin()]
    root = np.linalg.cholesky(products / products.trace() + 1e-9 * np.eye(len(products))).T
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    return weights / weights.sum()


def _evidence(residual: np.ndarray, predicted: np.ndarray, held: HeldOut, times: int, dated: bool) -> float:
    """1 if an interval for the mean of residual x prediction lies above zero, and otherwise 0.

    Slow noise can match a prediction by chance for a whole record, but its innovations e[t] - r e[t-1] cannot, so they
    too must show a gain. A short stretch of a slow error often ends without warning, so the interval's level rises
    steeply as the n (1 - r) / (1 + r) independent errors fall short. From 600 times on, a record is never short.
    Nor is one with a plain pattern: it halves the error in every period, shows from step to step too, and leaves
    nothing slow, which would be a sign of a cause that was missed.
    """
    tick, errors = held.sample.tick, residual - predicted
    if np.abs(errors).max() <= 1e-6 * np.abs(residual).max():
        return 1.0
    lag_one = max(autocorrelation(mean_by_time(errors, np.unique(tick, return_inverse=True)[1]))[1], 0)
    after = np.flatnonzero((np.diff(held.sample.site) == 0) & (np.diff(held.fold) == 0)) + 1
    memory = (1 + lag_one) / max(1 - lag_one, 1e-9)
    halved = np.bincount(held.fold, errors**2) <= _PLAIN**2 * np.bincount(held.fold, residual**2)
    left, whole = (np.linalg.norm(values[after] - values[after - 1]) for values in (errors, residual))
    if (
        halved.all()
        and held.fold.max() > held.fold.min()
        and left < _PLAIN_CHANGES * whole
        and memory < _LONGEST_MEMORY
    ):
        return 1.0
    independent = times / min(memory, _LONGEST_MEMORY)
    level = 1 - _ALPHA * min(independent / _ENOUGH_ERRORS, 1) ** 3

    def above_zero(residual: np.ndarray, predicted: np.ndarray, tick: np.ndarray) -> bool:
        products = residual * predicted
        if not products.sum() > 0:
            return False
        # In a long record, it is enough that the slope of the one on the other is sure, however their size varies.
        pulls = [products - products.sum() / (predicted @ predicted) * predicted**2] * bool(
            independent >= _ENOUGH_ERRORS
        )
        return products.mean() > mean_margins(np.column_stack([products, *pulls]), tick, dated=dated, level=level).min()

    seen, foreseen = (values[after] - lag_one * values[after - 1] for values in (residual, predicted))
    return float(above_zero(residual, predicted, tick) and (not len(after) or above_zero(seen, foreseen, tick[after])))


def _recency(residual: np.ndarray, predicted: np.ndarray, tick: np.ndarray, trend: float, dated: bool) -> float:
    """The largest share that suits an error which has lately ended, or is fading by ``trend`` with each tick.

    With b the slope of the residual on its prediction, the share b is best, and a share above 2 b does harm.
    """
    most, latest = 1.0, tick >= np.quantile(tick, 1 - _LATEST)
    if trend:
        ahead = residual + trend * (tick.max() + _AHEAD * np.ptp(tick) - tick)
        most = predicted @ ahead / (predicted @ predicted)
    residual, predicted = residual[latest], predicted[latest]
    if power := np.mean(predicted**2):
        slope = np.mean(predicted * residual) / power
        pulls = predicted * (residual - slope * predicted) / power
        most = min(most, 2 * (slope + mean_margins(pulls[:, None], tick[latest], dated=dated, level=1 - _ALPHA)[0]))
    return float(np.clip(most, 0, 1))
