"""The training table's inputs, kept so that memory carries on into new rows. It holds no observation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.storage.stored import Stored
from residlens.table.contract import Run


@dataclass(frozen=True, eq=False)
class Record(Stored):
    """Inputs, sorted by site and time. Column 0 of ``values`` is the simulation; categories are held as codes."""

    names: list[str]
    values: np.ndarray
    labels: list[str]  # of the sites
    site: np.ndarray
    tick: np.ndarray
    clock: np.ndarray  # local times, or step numbers
    zone: pd.Index  # no times, but in their zone

    @classmethod
    def of(cls, run: Run) -> "Record":
        columns = {str(run.roles.simulated): run.simulated}
        for name, column in run.drivers.items():
            coded = name in run.roles.levels
            columns[str(name)] = (column.cat.codes.where(column.notna()) if coded else column).to_numpy(dtype=float)
        values, labels = np.column_stack(list(columns.values())), list(run.sites.categories)
        return cls(list(columns), values, labels, run.site, run.tick, _clock(run.times, None), run.times[:0])

    def continued(self, run: Run) -> tuple["Record", np.ndarray]:
        """The rows of ``run`` with their past filled in from this record, and their positions in the result.

        At each site, remembered rows fill in up to the first given row that is not one of them, unchanged. From
        there on the table tells another story, and only its own rows count.
        """
        new = Record.of(run)
        own = pd.Index(new.labels).get_indexer(self.labels)[self.site]
        shared = np.flatnonzero(own >= 0)
        places = pd.MultiIndex.from_arrays([own[shared], self.tick[shared]])
        twin = np.append(shared, -1)[places.get_indexer(pd.MultiIndex.from_arrays([new.site, new.tick]))]
        # A tolerance, since a trip through a text file may change the last digits.
        same = (twin >= 0) & np.isclose(self.values[twin], new.values, rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
        departs = np.full(len(new.labels), np.inf)
        np.minimum.at(departs, new.site[~same], new.tick[~same])
        kept = np.setdiff1d(shared[self.tick[shared] < departs[own[shared]]], twin)

        site, tick = np.append(new.site, own[kept]), np.append(new.tick, self.tick[kept])
        order = np.lexsort((tick, site))
        values = np.vstack([new.values, self.values[kept]])[order]
        clock = np.append(_clock(run.times, getattr(self.zone, "tz", None)), self.clock[kept])[order]
        joined = Record(self.names, values, new.labels, site[order], tick[order], clock, self.zone)
        return joined, np.flatnonzero(order < len(new.tick))


def _clock(times: pd.Index, zone: object) -> np.ndarray:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(dtype=float)
    local = times.tz_convert(zone) if zone is not None and times.tz is not None else times
    return local.tz_localize(None).as_unit("us").to_numpy()
