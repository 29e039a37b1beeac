"""The rows to be forecast, their issue times, and what is known of the errors by then."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.correction.design import Inputs
from residlens.correction.sample import MOST_ROWS
from residlens.table.contract import Run
from residlens.table.times import DAY, YEAR, ticks

_MONTH = YEAR / 12
ROUNDING = 1e-6  # of a step


@dataclass(frozen=True, eq=False)
class Targets:
    """The sorted rows of ``run``, which are ``rows`` of ``inputs``."""

    run: Run
    inputs: Inputs
    rows: np.ndarray
    site: np.ndarray  # as the past's record has them
    issued: pd.Index | None = None  # None: a continuous simulation, which serves at every horizon
    horizon: np.ndarray | None = None

    @classmethod
    def continuous(cls, run: Run, inputs: Inputs, rows: np.ndarray) -> "Targets":
        return cls(run, inputs, rows, run.site)

    @property
    def past(self) -> Inputs:
        return self.inputs.trunk[0] if self.inputs.trunk else self.inputs

    @cached_property
    def known(self) -> np.ndarray:
        """The rows of the past that have an error."""
        record = self.past.record
        return np.flatnonzero(np.isfinite(record.observed - record.values[:, 0]))

    def leads(self) -> list[int]:
        """The horizons that an archive holds."""
        return [] if self.horizon is None else np.unique(self.horizon[self.horizon > 0]).tolist()

    def at(self, horizon: int, among: np.ndarray) -> np.ndarray:
        """Which of the targets ``among`` have a forecast at this horizon."""
        return np.ones(len(among), bool) if self.horizon is None else self.horizon[among] == horizon

    def scored(self, horizon: int, seed: int) -> np.ndarray:
        """The targets at this horizon that have an error, or a random ``MOST_ROWS`` of them, by site and time."""
        among, record = self.run.paired[self.at(horizon, self.run.paired)], self.past.record
        found = latest_rows(record.site[self.known], record.tick[self.known], self.site[among], self.run.tick[among])
        among = among[
            np.append(record.tick[self.known], np.nan)[found] == self.run.tick[among]
        ]  # and not a suspect one
        among = np.random.default_rng(seed).permutation(among)[:MOST_ROWS]
        return among[np.lexsort((among, self.run.tick[among], self.site[among]))]

    def issue_times(self, horizon: int, among: np.ndarray) -> pd.Index:
        if self.issued is not None:
            return self.issued[among]
        return _earlier(self.run.times[among], horizon, self.run.roles.step)

    def latest_known(self, among: np.ndarray, issued: pd.Index) -> np.ndarray:
        """For each target, the position in ``known`` of its site's last error at or before its issue time, or -1."""
        record, slack = self.past.record, ROUNDING * self.run.roles.step
        return latest_rows(record.site[self.known], record.tick[self.known], self.site[among], ticks(issued) + slack)


def latest_rows(site: np.ndarray, tick: np.ndarray, at_site: np.ndarray, until: np.ndarray) -> np.ndarray:
    """Of rows sorted by ``site`` and ``tick``, the last at each of ``at_site`` up to ``until``, or -1."""
    times, moment = np.unique(tick, return_inverse=True)
    stride = len(times) + 1
    asked = at_site.astype(np.int64) * stride + np.searchsorted(times, until, side="right")
    found = np.searchsorted(site.astype(np.int64) * stride + moment, asked) - 1
    return np.where(np.append(site, -1)[found] == at_site, found, -1)


def _earlier(times: pd.Index, steps: int, step: float) -> pd.Index:
    """Days and months are counted on the calendar, so that neither a clock change nor February loses a step."""
    if not isinstance(times, pd.DatetimeIndex):
        return times - steps * step
    if step % DAY:
        return times - pd.Timedelta(seconds=steps * step)
    local, months = times.tz_localize(None), round(step / _MONTH)
    if months and abs(step - months * _MONTH) < 2.5 * DAY and step % (7 * DAY):
        back = local - pd.DateOffset(months=steps * months)
        local = back.where(~local.is_month_end, back + pd.offsets.MonthEnd(0))
    else:
        local = local - pd.Timedelta(seconds=steps * step)
    return local.tz_localize(times.tz, ambiguous=np.ones(len(local), bool), nonexistent="shift_backward")
