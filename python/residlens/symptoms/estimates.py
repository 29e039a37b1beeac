"""The size of each symptom, as the root of an estimating equation: size = sum(top) / sum(bottom) over rows.

The simulation holds its own noise, so shrinking or smoothing it removes some error even from a sound model, and a
regression of observed on simulated would call that a symptom. The sizes here treat the two series alike: ratios of
means and of spreads (as in Gupta et al. 2009), and the shift at which the cross-covariance is level.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from residlens.symptoms.changes import Change
from residlens.symptoms.series import WHOLE, Series, annual_cycle, fast_parts, moving_mean
from residlens.table.times import DAY

_LOW = 0.1  # of the mean
_REACHES = (1, 2, 4, 8, 16, 32)  # observations on either side
_SEASON_REACHES, _SEASON_GRID, _FARTHEST_SEASON, _MONTH = (WHOLE, 30.5, 45.5), 6, 150, 30  # days
_FARTHEST, _FARTHEST_ZONE = 36, 14 * 3600  # steps; seconds
_MOST_SHIFTS, _SEARCHED_ROWS = 200, 1500


@dataclass(frozen=True, eq=False)
class Estimate:
    """A change with its size. Arrays have a value for each paired row, and are zero outside a confinement."""

    change: Change
    top: np.ndarray
    bottom: np.ndarray
    # More tops and bottoms in turn, whose ratios are clear of zero, on the size's side, if it is more than noise.
    evidence: tuple[np.ndarray, ...] = ()

    def size_of(self, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        """The size that some sums give, or its logarithm if it is a ratio."""
        with np.errstate(all="ignore"):
            root = top / bottom
            return {"scale": np.log(root), "damping": np.log(root) / 2}.get(self.change.symptom, root)

    @property
    def departure(self) -> float:
        """The size, or its logarithm: 0 stands for none."""
        return float(self.size_of(self.top.sum(), self.bottom.sum()))


def forms(series: Series) -> Iterator[Change]:
    """Every change that this record could show."""
    yield from (Change("offset"), Change("scale", ratio=True), Change("timing"), Change("drift", ratio=series.amount))
    spacing = float(np.median(np.diff(series.tick[series.paired])))
    reaches = [(count + 0.5) * spacing for count in _REACHES if 20 * count <= len(series.paired)]
    yield from (Change("damping", ratio=True, reach=reach) for reach in (*reaches, WHOLE))
    if series.years >= 1.9:
        yield from (Change("seasonal_timing", reach=days * DAY) for days in _SEASON_REACHES)


def estimate(form: Change, series: Series) -> Estimate | None:
    """Size a change, if the record can."""
    change, inside = form.anchored(series), np.ones(len(series.paired))
    if where := change.confinement:
        month = None if series.month is None else series.month[series.paired]
        inside = where.rows(month, series.x[series.paired] + series.y).astype(float)
    if not inside.any():
        return None
    top, bottom, *evidence = _EQUATIONS[change.symptom](change, series, inside)
    sides = [inside]
    if where and where.by == "values":  # Rows picked by either series alone regress to the mean, in opposite ways.
        sides = [where.rows(None, values).astype(float) for values in (series.x[series.paired], series.y)]
        evidence = evidence or [top - bottom * (change.symptom == "scale"), bottom]
    found = Estimate(change, top * inside, bottom * inside, tuple(one * side for side in sides for one in evidence))
    if not (found.bottom.sum() > 0 and abs(found.departure) < (10 if change.ratio else np.inf)):
        return None
    size = float(np.exp(found.departure)) if change.ratio else found.departure
    return replace(found, change=replace(change, size=size))


def slope(series: Series) -> np.ndarray:
    """g'(s) on the paired rows: how far the error scale moves with the simulation."""
    return 1 / series.scale.factor(series.simulated[series.paired], np.zeros(len(series.paired)))


def _offset(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean of s - o. An amount's is weighted towards its low values, where an offset differs most from a scale."""
    simulated, observed, size = series.simulated[series.paired], series.observed[series.paired], 0.0
    weight = np.ones(len(observed))
    for _ in range(3 * (series.amount and observed.any())):
        level = np.maximum(simulated - size + observed, 0) / 2 + _LOW * np.abs(observed).mean()
        weight = np.minimum(level**-2.0, np.quantile(level**-2.0, 0.95))
        size = (inside * weight) @ (simulated - observed) / (inside @ weight)
    if not (series.amount and observed.any()):
        return simulated - observed, weight
    # Those weights favour rows whose noise happens to be low. Smooth ones do not, and so bear witness.
    smooth = moving_mean(level, np.arange(len(level)), _REACHES[-1]) ** -2.0
    return weight * (simulated - observed), weight, smooth * (simulated - observed), smooth


def _scale(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ratio of the volumes, sum |s| / sum |o|."""
    simulated, observed = np.abs(series.simulated[series.paired]), np.abs(series.observed[series.paired])
    if series.observed[series.paired].min() >= 0:
        return simulated, observed
    x, y = series.x[series.paired], series.y
    return simulated, observed, x * (x - y), x**2, y * (x - y), y**2


def _drift(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least-squares trend of the error."""
    progress = change.progress(series.tick[series.paired])
    response = progress * slope(series) * (series.simulated[series.paired] if change.ratio else 1)
    progress -= progress.mean()
    return progress * (series.error - series.error.mean()), progress * (response - response.mean())


def _damping(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ratio of the fast parts' spreads. Noise cannot put both regression slopes on one side of 1 (Frisch 1934)."""
    x, y = fast_parts(series, change.reach)
    squares = x**2, y**2
    # What a blur leaves of the fastest swings may be out of phase, so the next slower band bears witness.
    if x @ x < y @ y and change.reach != WHOLE:
        x, y = np.subtract(fast_parts(series, 2 * change.reach), fast_parts(series, change.reach / 2))
    return *squares, x * (x - y), x**2, y * (x - y), y**2


def _timing(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    farthest = max(_FARTHEST, _FARTHEST_ZONE / series.step if series.month is not None else 0)
    farthest = max(min(farthest, np.ptp(series.tick) / series.step / 10, _MOST_SHIFTS), 1)
    if series.years:  # Further than that, it is the seasons that are late.
        farthest = max(min(farthest, _MONTH * DAY / series.step), 2)
    return _shift(lambda k, rows: series.later(series.x, k * series.step, rows), series, inside, int(farthest), 0.0)


def _seasonal_timing(change: Change, series: Series, inside: np.ndarray) -> tuple[np.ndarray, ...]:
    moving = None if change.reach == WHOLE else moving_mean(series.x, series.tick, change.reach)

    def slow(k: int, rows: np.ndarray) -> np.ndarray:
        if moving is None:
            return annual_cycle(change.reference, series.tick[rows] + k * _SEASON_GRID * DAY)  # type: ignore[arg-type]
        return series.later(moving, k * _SEASON_GRID * DAY, rows)

    rest = series.x[series.paired] - slow(0, series.paired)
    top, bottom = _shift(slow, series, inside, _FARTHEST_SEASON // _SEASON_GRID, rest)
    return top * _SEASON_GRID, bottom


def _shift(
    later: Callable[[int, np.ndarray], np.ndarray],
    series: Series,
    inside: np.ndarray,
    farthest: int,
    rest: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """The k at which sum (v(k) - target) (v(k + 1) - v(k - 1)) is zero, near the whole k that fits best.

    Only whole shifts are tried, since interpolating would smooth the noise and so favour halves.
    """
    target, held = series.y - rest, np.flatnonzero(inside)
    some = held[np.unique(np.linspace(0, len(held) - 1, _SEARCHED_ROWS).astype(int))]
    shifts = sorted(range(-farthest, farthest + 1), key=abs)
    errors = np.array([later(k, series.paired[some]) for k in shifts]) - target[some]
    errors = np.where(np.isnan(errors), errors[0], errors)
    best = shifts[int(errors.var(axis=1).argmin())]
    values = np.array([later(best + k, series.paired) for k in range(-2, 3)])
    known = np.isfinite(values).all(axis=0) * inside
    errors = np.nan_to_num(values[1:4] - target)
    errors -= (errors @ known / max(known.sum(), 1))[:, None]
    scores = errors * np.nan_to_num(values[2:] - values[:-2]) * known
    side = int(scores[1].sum() < 0)
    bottom = scores[side + 1] - scores[side]
    if not abs(scores[1].sum()) <= bottom.sum():  # No root lies within a step.
        bottom = np.zeros(len(bottom))
    return best * bottom - scores[1], bottom


_EQUATIONS = {
    "offset": _offset,
    "scale": _scale,
    "timing": _timing,
    "damping": _damping,
    "seasonal_timing": _seasonal_timing,
    "drift": _drift,
}
