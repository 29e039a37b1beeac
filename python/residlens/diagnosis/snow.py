"""The sign of missing or mistimed snow: the year's water comes early or late, and the error turns at freezing."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.stats.blocks import leaving_out, pseudovalues, time_blocks
from residlens.stats.margin import margins
from residlens.table.contract import Run
from residlens.table.times import DAY, YEAR

_ALPHA = 0.01
_FEWEST_DAYS = 10
_CONTRAST = 1.25  # between the ratios of simulated to observed on freezing days and on the others
_FREEZING_SHARE = 0.05


def snow_sign(run: Run, divisors: np.ndarray) -> dict[str, Any] | None:
    """For a flow: the air temperature's name and freezing point, the delay in days, and those two ratios.

    The delay is between the centres of timing (Court 1962), taken as the circular means of the flow-weighted dates.
    Each site's flows are divided by its divisor.
    """
    tick = run.tick[run.paired]
    if not run.roles.dated or np.ptp(tick) < 1.9 * YEAR or (air := _air_temperature(run)) is None:
        return None
    freezing = run.drivers[air[0]].to_numpy()[run.paired] < air[1]
    angle, blocks = 2 * np.pi * tick / YEAR, time_blocks(tick, dated=True)
    weights = (
        np.column_stack([np.cos(angle), np.sin(angle), freezing, ~freezing]) / divisors[run.site[run.paired], None]
    )
    weights[:, :2] -= weights[:, :2].mean(axis=0)
    ours, theirs = (
        leaving_out(blocks.sums(weights * flow[:, None], tick))
        for flow in (run.simulated[run.paired], run.observed[run.paired])
    )
    with np.errstate(all="ignore"):
        delay = np.angle((ours[0] + 1j * ours[1]) / (theirs[0] + 1j * theirs[1])) / (2 * np.pi) * YEAR / DAY
        ratios = ours[2:] / theirs[2:]
        signs = np.array([delay, np.log(ratios[0] / ratios[1])])
        clear = np.abs(signs[:, 0]) > np.maximum(
            margins(pseudovalues(signs), blocks, _ALPHA), [_FEWEST_DAYS, np.log(_CONTRAST)]
        )
    if not (clear.all() and signs[0, 0] * signs[1, 0] < 0):
        return None
    return {
        "driver": air[0],
        "freezing": air[1],
        "delay": delay[0],
        "on_freezing": ratios[0, 0],
        "otherwise": ratios[1, 0],
    }


def _air_temperature(run: Run) -> tuple[str, float] | None:
    """The first driver that behaves as one, in degrees Celsius or kelvin: it swings with the year, across freezing."""
    month = run.times[run.paired].month
    for name, column in run.drivers.select_dtypes("number").iloc[run.paired].items():
        freezing = 273.15 if column.median() > 200 else 0.0
        seasonal = pd.Series(column.to_numpy()).groupby(month).transform("mean").var() / column.var()
        crosses = _FREEZING_SHARE < (column < freezing).mean() < 0.8
        if crosses and seasonal > 0.4 and 3 < column.std() < 25 and abs(column.median() - freezing) < 25:
            return str(name), freezing
    return None
