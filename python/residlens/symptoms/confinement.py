"""Whether a symptom belongs to one season, or to high or low values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from residlens.symptoms.changes import Change, Confinement
from residlens.symptoms.estimates import Estimate, estimate, slope
from residlens.symptoms.series import WHOLE, Series, fast_parts

_SEASONS = [Confinement("months", first, (first + more) % 12) for more in range(1, 7) for first in range(12)]
_VALUES = [
    Confinement("values", *ends) for ends in ((0, 0.2), (0, 0.3), (0, 0.5), (0.5, 1), (0.8, 1), (0.9, 1), (0.95, 1))
]
_FEWEST_YEARS, _FEWEST_ROWS = 2.9, 30
_ELSEWHERE = 1 / 3  # of its size, at most


def confined(form: Change, series: Series, least_gain: float) -> Iterator[Estimate]:
    """The change in the season, and in the range of values, where it removes most error; if it is absent elsewhere.

    The search takes the change as linear: with a response u, rows M give the gain (sum_M e u)^2 / sum_M u^2.
    """
    if (response := _response(form, series)) is None:
        return
    level = series.x[series.paired] + series.y
    parts = [(_VALUES, np.argsort(np.argsort(level, kind="stable")) * 20 // len(level), (np.arange(20) + 0.5) / 20)]
    if series.years >= _FEWEST_YEARS and series.month is not None:
        parts.append((_SEASONS, series.month[series.paired], np.arange(12)))
    for candidates, cell, centres in parts:
        sums = np.array([np.bincount(cell, one, len(centres)) for one in (series.error * response, response**2, None)])
        held = np.array([one.rows(centres, centres, np.array([one.first, one.last])) for one in candidates])
        (along, power, rows), (along_out, power_out, rows_out) = sums @ held.T, sums @ ~held.T
        with np.errstate(all="ignore"):
            alone = np.abs(along_out / power_out) < _ELSEWHERE * np.abs(along / power)
            gains = np.where(np.minimum(rows, rows_out) >= _FEWEST_ROWS, np.nan_to_num(along**2 / power), 0)
        best = int(gains.argmax())
        if alone[best] and gains[best] > least_gain:
            yield from filter(None, [estimate(replace(form, confinement=candidates[best]), series)])


def _response(form: Change, series: Series) -> np.ndarray | None:
    """How the error moves with the symptom's size, on the paired rows."""
    if form.symptom in ("offset", "scale"):
        middle = series.with_simulation(np.where(np.isnan(series.observed), 0, series.simulated + series.observed) / 2)
        return slope(middle) * (middle.simulated[series.paired] if form.ratio else 1)
    if form.symptom == "timing":
        after, before = (series.later(series.x, way * series.step, series.paired) for way in (1, -1))
        return np.nan_to_num(after - before)
    return np.add(*fast_parts(series, form.reach)) if form.symptom == "damping" and form.reach != WHOLE else None
