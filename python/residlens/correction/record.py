"""The training table, kept so that memory carries on into new rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.storage.stored import Stored
from residlens.table.contract import Run


@dataclass(frozen=True, eq=False)
class Record(Stored):
    """Rows sorted by site and time. Column 0 of ``values`` is the simulation; categories are held as codes."""

    names: list[str]
    values: np.ndarray
    observed: np.ndarray
    labels: list[str]  # of the sites
    site: np.ndarray
    tick: np.ndarray
    clock: np.ndarray  # local times, or step numbers
    zone: pd.Index  # no times, but in their zone

    @classmethod
    def of(cls, run: Run, zone: pd.Index | None = None) -> "Record":
        names, zone = [str(run.roles.simulated), *map(str, run.drivers)], run.times[:0] if zone is None else zone
        values = np.empty((len(run.tick), len(names)), order="F")
        for place, column in enumerate(_columns(run)):
            values[:, place] = column
        labels = list(run.sites.categories)
        return cls(names, values, run.observed, labels, run.site, run.tick, _clock(run.times, zone), zone)

    def continued(self, run: Run) -> tuple["Record", np.ndarray]:
        """The rows of ``run`` with their past filled in from this record, and their positions in the result.

        At each site, remembered rows fill in up to the first given row that is not one of them, unchanged. From
        there on the table tells another story, and only its own rows count.
        """
        labels = list(run.sites.categories)
        own = pd.Index(labels).get_indexer(self.labels).astype(run.site.dtype)[self.site]
        kept = self._remembered(run, own)
        order = np.lexsort((np.append(run.tick, self.tick[kept]), np.append(run.site, own[kept])))

        def joined(given: np.ndarray, remembered: np.ndarray) -> np.ndarray:
            return np.append(given, remembered[kept])[order]

        values = np.empty((len(order), len(self.names)), order="F")
        for place, column in enumerate(_columns(run)):
            values[:, place] = joined(column, self.values[:, place])
        observed, site, tick = joined(run.observed, self.observed), joined(run.site, own), joined(run.tick, self.tick)
        clock = joined(_clock(run.times, self.zone), self.clock)
        whole = Record(self.names, values, observed, labels, site, tick, clock, self.zone)
        return whole, np.flatnonzero(order < len(run.tick))

    def _remembered(self, run: Run, own: np.ndarray) -> np.ndarray:
        """The rows of this record that fill in. ``own`` is their sites' codes in ``run``."""
        shared = np.flatnonzero(own >= 0)
        early = np.flatnonzero((run.tick <= self.tick.max()) & np.isin(run.site, own))
        places = pd.MultiIndex.from_arrays([own[shared], self.tick[shared]])
        twin = np.append(shared, -1)[places.get_indexer(pd.MultiIndex.from_arrays([run.site[early], run.tick[early]]))]
        same = twin >= 0
        for place, column in enumerate(_columns(run)):
            # A tolerance, since a trip through a text file may change the last digits.
            same &= np.isclose(self.values[twin, place], column[early], rtol=1e-9, atol=0, equal_nan=True)
        departs = np.full(len(run.sites.categories), np.inf)
        np.minimum.at(departs, run.site[early[~same]], run.tick[early[~same]])
        return np.setdiff1d(shared[self.tick[shared] < departs[own[shared]]], twin)


def _columns(run: Run) -> Iterator[np.ndarray]:
    yield run.simulated
    for name, column in run.drivers.items():
        yield (column.cat.codes.where(column.notna()) if name in run.roles.levels else column).to_numpy(dtype=float)


def _clock(times: pd.Index, zone: pd.Index) -> np.ndarray:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(dtype=float)
    local = times.tz_convert(zone.tz) if zone.tz is not None and times.tz is not None else times
    return local.tz_localize(None).as_unit("us").to_numpy()
