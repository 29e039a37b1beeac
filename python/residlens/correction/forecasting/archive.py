"""An archive of forecasts: a table with an ``issued`` column, in which times repeat.

For each site and time, the forecast with the shortest lead stands for the past. Each issue branches from that past.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.correction.design import Inputs
from residlens.correction.forecasting.targets import Targets, latest_rows
from residlens.correction.record import Record
from residlens.errors import ResidlensError
from residlens.table.columns import matching, optional_column, time_column
from residlens.table.contract import Roles, conform
from residlens.table.times import as_times, ticks
from residlens.table.values import categories

_ISSUE = "site and issue"
_EARLY = 0.1  # of a step: a month of 31 days is one step


class Archive:
    """The rows of ``table``, with their sites, times and issue times. A row with no issue time is of the past."""

    def __init__(self, table: pd.DataFrame, issued: str, time: str | None, site: str | None, observed: Any) -> None:
        time, site = time_column(table, time), optional_column(table, site, "site")
        times = as_times(table.index.to_series() if time is None else table[time], time or "index")
        self.issued = _issue_times(table[issued], issued, times)
        self.sites = categories(pd.Series("all", table.index) if site is None else table[site])
        self.keys = pd.DataFrame({"site": self.sites.codes, "tick": ticks(times), "issued": ticks(self.issued)})
        self.keys = self.keys[np.asarray(times.notna()) & (self.sites.codes >= 0)]
        if (again := self.keys.duplicated()).any():
            row = again.idxmax()
            raise ResidlensError(
                f"The forecast for {times[row]} that was issued at {self.issued[row]} is repeated. Name the column of "
                "sites with site= (--site), or keep one row for each, such as an ensemble's mean."
            )
        self.table = table.drop(columns=issued)
        for name in matching(table.columns, observed or "observed"):  # An observation may stand on any of its rows.
            column = table[name].reset_index(drop=True)
            first = column[self.keys.index].groupby([self.keys["site"], self.keys["tick"]]).transform("first")
            self.table[name] = column.fillna(first).array

    @property
    def repeats(self) -> bool:
        return bool(self.keys.duplicated(["site", "tick"]).any())

    def past(self) -> pd.DataFrame:
        """One row for each site and time."""
        nearest = self.keys.loc[(self.keys["tick"] - self.keys["issued"]).abs().sort_values(kind="stable").index]
        return self.table.iloc[nearest.drop_duplicates(["site", "tick"]).index.sort_values()]

    def targets(self, roles: Roles, past: Inputs) -> Targets:
        """Every row, each issue as a series of its own."""
        issue = self.keys.groupby(["site", "issued"]).ngroup().reindex(range(len(self.table)))
        run = conform(self.table.assign(**{_ISSUE: issue.to_numpy()}), replace(roles, site=_ISSUE))
        issued, first = self.issued[run.order], np.flatnonzero(np.diff(run.site, prepend=-1))
        labels = self.sites[run.order] if roles.site else pd.Categorical([""] * len(run.order))
        site = pd.Index(past.record.labels).get_indexer(labels.categories)[labels.codes]
        before = np.minimum(ticks(issued), np.nextafter(run.tick[first][run.site], -np.inf))
        fork = latest_rows(past.record.site, past.record.tick, site, before)
        record = replace(Record.of(run, past.record.zone), labels=list(labels[first]))
        horizon = np.ceil((run.tick - ticks(issued)) / roles.step - _EARLY).astype(int)
        run = replace(run, sites=labels, roles=roles)
        return Targets(run, Inputs(past.design, record, (past, fork)), np.arange(len(site)), site, issued, horizon)


def _issue_times(column: pd.Series, name: str, times: pd.Index) -> pd.Index:
    if column.isna().all():
        return times
    issued = as_times(column, name)
    zones = [getattr(one, "tz", None) is not None for one in (issued, times)]
    if isinstance(issued, pd.DatetimeIndex) != isinstance(times, pd.DatetimeIndex) or zones[0] != zones[1]:
        raise ResidlensError(
            f"Column {name!r} must be written as the times are: both as step numbers, or both as timestamps, with a "
            "time zone in both or in neither."
        )
    issued = issued.tz_convert(times.tz) if zones[0] else issued
    return issued.where(issued.notna(), times)
