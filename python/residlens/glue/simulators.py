"""One way to call any model, and to read what it returns: a plain callable, or one with a fast path for many sets.

A fast model has ``batch(table, time=, site=)``. That returns an object with ``order`` (the table's position of each
step), ``start(sets) -> state`` and ``advance(state, count, steps) -> steps x sets``, which must release the GIL.
A model that finds the time and the site for itself has ``for_roles(time, site)``, to be told which columns GLUE uses.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import LOCAL
from residlens.errors import ResidlensError
from residlens.glue.command import Command
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import WARMUP, GlueRecord
from residlens.table.sentinels import find_sentinels
from residlens.table.units import converted

NOT_FINITE = "a missing or infinite value, or a code such as -9999, at an observed time"
_SETS_IN_A_STATE = 1024

Sets = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Simulations:
    """What some runs gave. A failed run's values are all NaN."""

    simulations: np.ndarray  # runs x the record's rows, by site and time
    failures: dict[int, str]  # the reason, by the run's position


def sets_of(parameters: pd.DataFrame) -> Sets:
    """Parameter sets as plain arrays by name."""
    return {name: column.to_numpy(float) for name, column in parameters.items()}


def some(sets: Sets, runs: Any) -> Sets:
    """The sets at the positions ``runs``."""
    return {name: values[runs] for name, values in sets.items()}


def size(sets: Sets) -> int:
    """How many sets there are."""
    return len(next(iter(sets.values())))


def without_codes(values: np.ndarray) -> np.ndarray:
    """A model's outputs, with NaN for codes such as -9999, which would otherwise enter the bounds."""
    return np.where(find_sentinels(values.ravel())[0].reshape(values.shape), np.nan, values)


class Layout:
    """Blocks of rows x runs, whose rows are the table's positions ``order``."""

    def __init__(self, record: GlueRecord, order: np.ndarray) -> None:
        self.order, self.roles = order, record.roles
        sorter = np.argsort(order)
        self.by_site_and_time = sorter[np.searchsorted(order, record.order, sorter=sorter)]
        self.after_warmup = (record.rows["period"] != WARMUP).to_numpy()[order]
        self.scored = self.after_warmup & record.rows["observed"].notna().to_numpy()[order]

    def incomplete(self, block: np.ndarray) -> dict[int, str]:
        """The runs that lack a value at a scored time."""
        return dict.fromkeys(np.flatnonzero(~np.isfinite(block[self.scored]).all(axis=0)).tolist(), NOT_FINITE)


class Fast(Layout):
    """Runs a model through its fast path."""

    width = 64  # sets in a block, which then stays in the cache until it is scored

    def __init__(self, model: Any, record: GlueRecord) -> None:
        self.model, self.batch = model, model.batch(record.table, time=record.roles.time, site=record.roles.site)
        super().__init__(record, self.batch.order)

    def __call__(self, sets: Sets, table: pd.DataFrame | None = None) -> np.ndarray:
        """A block of rows x runs, on the record's table or on a changed copy."""
        batch = self.batch if table is None else self.model.batch(table, time=self.roles.time, site=self.roles.site)
        return batch.advance(batch.start(sets), size(sets), slice(None))

    def stretches(self, sets: Sets, steps: int) -> Iterator[np.ndarray]:
        """All the sets' values for ``steps`` rows at a time, carrying each set's state between stretches."""
        groups = [slice(first, first + _SETS_IN_A_STATE) for first in range(0, size(sets), _SETS_IN_A_STATE)]
        states = [(group, self.batch.start(some(sets, group))) for group in groups]
        buffer = np.empty((min(steps, len(self.order)), size(sets)))

        def fill(stretch: slice, item: tuple[slice, Any]) -> None:
            part = buffer[: stretch.stop - stretch.start, item[0]]
            part[:] = self.batch.advance(item[1], part.shape[1], stretch)

        for first in range(0, len(self.order), steps):
            last = min(first + steps, len(self.order))
            list(LOCAL.map(fill, slice(first, last), states, threads=True))
            yield buffer[: last - first]


class Plain(Layout):
    """Calls ``model(parameters, table)`` for one set."""

    def __init__(self, model: Any, record: GlueRecord) -> None:
        in_time_order = ((np.diff(record.order) > 0) | (np.diff(record.sites[record.order]) != 0)).all()
        # A model steps down its rows, so it must never see a site's times out of order.
        super().__init__(record, np.sort(record.order) if in_time_order else record.order)
        model = model.for_roles(record.roles.time, record.roles.site) if hasattr(model, "for_roles") else model
        self.model = model.through("as_model") if is_r_function(model) else model
        self.is_python = not (is_r_function(model) or isinstance(model, Command))
        self.table, self.rows = record.table.iloc[self.order], record.rows.iloc[self.order]

    def __call__(self, run: tuple[dict[str, float], pd.DataFrame | None]) -> np.ndarray | str:
        """The values on our rows, or why there are none."""
        parameters, changed = run
        try:
            # A copy, because a model that changes its table must not change the next run's.
            table = (self.table if changed is None else changed.iloc[self.order]).copy()
            result = self.model(parameters, table)
            values = without_codes(self._values(result))
            # A pandas result inherits its table's attrs, which say nothing of the model's values.
            units = {} if self.is_python else getattr(result, "attrs", {}).get("units", {})
            return converted(values, ("the output", units.get("simulated")), ("observed", self.roles.unit), [])
        except ResidlensError as error:
            return str(error)
        except (Exception, SystemExit) as error:  # Scripts that became models often stop with sys.exit.
            return f"{type(error).__name__}: {error}".strip()

    def _values(self, result: Any) -> np.ndarray:
        given = result["simulated"] if isinstance(result, pd.DataFrame | Mapping) and "simulated" in result else result
        values = np.atleast_1d(np.squeeze(as_numbers("the model's values", given, copy=None)))
        places = self._by_label(result) if values.ndim == 1 else None
        if places is not None:
            return np.append(values, np.nan)[places]
        if values.shape == self.order.shape:
            return values
        if values.shape == (kept := int(self.after_warmup.sum()),):
            whole = np.full(len(self.order), np.nan)
            whole[self.after_warmup] = values
            return whole
        raise ResidlensError(
            f"the model returned a {type(given).__name__} of shape {values.shape}, not one value for each of "
            f"{len(self.order):,} rows"
            + (f", or of the {kept:,} after the warm-up" if kept < len(self.order) else "")
            + (". If it leaves out a warm-up, give the same as warmup=" if 1 < values.size < kept else "")
        )

    def _by_label(self, result: Any) -> np.ndarray | None:
        """Where a result that has labels or times holds each of our rows, or -1. None if it has neither."""
        if isinstance(result, pd.DataFrame) and (time := _named(result, self.roles.time, "time")) is not None:
            return self._by_time(time, _named(result, self.roles.site, "site"))
        if not isinstance(result, pd.Series | pd.DataFrame):
            return None
        # A pandas model that sorts or groups its rows returns them under their labels. A plain 0, 1, 2... says nothing.
        index, labels = result.index, self.table.index
        if index.equals(pd.RangeIndex(len(index))) or index.equals(labels):
            return None
        if isinstance(index, pd.DatetimeIndex):
            return self._by_time(index.to_series(), None)
        if not (index.is_unique and labels.is_unique and index.isin(labels).all()):
            return None
        places = index.get_indexer(labels)
        return places if (places[self.after_warmup] >= 0).all() else None

    def _by_time(self, times: pd.Series, sites: pd.Series | None) -> np.ndarray | None:
        ours, theirs = pd.Index(self.rows["time"]), pd.Index(times)
        if theirs.dtype.kind not in ("M" if self.roles.dated else "iuf"):
            return None
        if self.roles.dated and (ours.tz is None or theirs.tz is None):  # airGR's dates are midnights in UTC.
            ours, theirs = ours.tz_localize(None), theirs.tz_localize(None)
        if "site" in self.rows and not ours.is_unique:
            if sites is None:
                return None
            named = [self.rows["site"], sites]
            numbered = [pd.to_numeric(one.astype(object), errors="coerce").astype(float) for one in named]
            # A program may write the depth 1.0 as 1, and the gauge 0123 as 123.
            keys = numbered if numbered[0].nunique() == named[0].nunique() else [one.astype(str) for one in named]
            ours, theirs = (pd.MultiIndex.from_arrays(pair) for pair in zip(keys, (ours, theirs), strict=True))
        if theirs.equals(ours):
            return None
        if not theirs.is_unique:
            raise ResidlensError(f"the model's output has two values for {theirs[theirs.duplicated()][0]}")
        places = theirs.get_indexer(ours)
        if (absent := self.scored & (places < 0)).any():
            lacking, start = self.rows["time"][absent], self.rows["time"][places >= 0].min()
            hint = f". If it leaves out a warm-up, give warmup='{start}'" if lacking.max() < start else ""
            raise ResidlensError(
                f"the model's output lacks {len(lacking):,} observed times, from {lacking.min()}; its own times start "
                f"at {times.min()}{hint}".replace(" 00:00:00", "")
            )
        return places


def _named(frame: pd.DataFrame, *names: str | None) -> pd.Series | None:
    return next((frame[name] for name in names if name in frame), None)


def is_r_function(function: Any) -> bool:
    """Whether a callable stands for an R function. ``through`` hands it to a script of ``r/workers.R``."""
    return type(function).__module__.startswith("residlens.r.") and hasattr(function, "through")


def simulator(model: Any, record: GlueRecord) -> Fast | Plain:
    """The way to run ``model`` on ``record``."""
    if not callable(model):
        raise ResidlensError(
            f"model must be a function of (parameters, table), such as models.pdm, not a {type(model).__name__}."
        )
    return (Fast if hasattr(model, "batch") else Plain)(model, record)
