"""Adapting forecasts to how the earlier ones did, with feedback that arrives late."""

import numpy as np

from residlens.correction.forecasting.targets import latest_rows
from residlens.kernels import kernel

_PACE = 0.2  # g / alpha
_HALF_LIFE = 30  # outcomes
_PRIOR = 0.5  # squared half-widths that bear out the whole of what was learned


class Feedback:
    """Forecasts at one horizon. The outcome of each is known, at its own site, from its ``tick`` on.

    Every array has a value for each forecast.
    """

    def __init__(self, site: np.ndarray, tick: np.ndarray, issued: np.ndarray) -> None:
        by_issue, by_time = np.lexsort((issued, site)), np.lexsort((tick, site))
        self._schedule = by_issue, by_time, *_arrivals(site[by_issue].astype(np.int64), issued[by_issue], tick[by_time])

    def share(self, learned: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """How much of the ``learned`` part of each forecast to keep, given the ``errors`` that the whole leaves.

        It is the slope of learned + errors on learned, by exponentially weighted least squares, from 0 to 1. Both are
        in half-widths of their intervals.
        """
        return _shares(*self._schedule, learned, errors)

    def widening(self, misses: np.ndarray, scores: np.ndarray, level: float) -> np.ndarray:
        """What to multiply each half-width by, given the errors' sizes over those, and the sorted conformal scores.

        This is adaptive conformal inference (Gibbs and Candès 2021). Each outcome moves the miss rate that is aimed
        at, a <- a + g (alpha - miss), so that the share of misses tends to alpha however the errors change.
        """
        usual = scores[min(int(level * (len(scores) + 1)), len(scores) - 1)]
        return _widths(*self._schedule, misses, scores / usual, 1 - level) if usual > 0 else np.ones(len(misses))


def _arrivals(site: np.ndarray, issued: np.ndarray, tick: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each issue in turn: where its site begins, and how far the outcomes have arrived."""
    first = np.searchsorted(site, site)
    return first, np.maximum(latest_rows(site, tick, site, issued) + 1, first)


@kernel()
def _shares(
    by_issue: np.ndarray,
    by_time: np.ndarray,
    first: np.ndarray,
    arrived: np.ndarray,
    learned: np.ndarray,
    errors: np.ndarray,
) -> np.ndarray:
    found, decay = np.ones(len(learned)), 0.5 ** (1 / _HALF_LIFE)
    across, power = 0.0, 0.0
    for place, row in enumerate(by_issue):
        if place == first[place]:
            across, power = 0.0, 0.0
        for past in by_time[arrived[place - 1] if place > first[place] else place : arrived[place]]:
            if np.isfinite(errors[past] * learned[past]):
                across, power = decay * across + errors[past] * learned[past], decay * power + learned[past] ** 2
        found[row] = min(max(1 + across / (power + _PRIOR), 0.0), 1.0)
    return found


@kernel()
def _widths(
    by_issue: np.ndarray,
    by_time: np.ndarray,
    first: np.ndarray,
    arrived: np.ndarray,
    misses: np.ndarray,
    scores: np.ndarray,
    alpha: float,
) -> np.ndarray:
    found, aimed = np.ones(len(misses)), alpha
    for place, row in enumerate(by_issue):
        if place == first[place]:
            aimed = alpha
        for past in by_time[arrived[place - 1] if place > first[place] else place : arrived[place]]:
            if not np.isnan(misses[past]):
                aimed = min(max(aimed + _PACE * alpha * (alpha - (misses[past] > found[past])), -1.0), 1.0)
        # Below a rate of zero, the paper's interval is infinite. This one grows on from the largest score.
        rank = min(int((1 - aimed) * (len(scores) + 1)), len(scores) - 1)
        found[row] = scores[rank] * (1 + max(-aimed, 0) / alpha)
    return found
