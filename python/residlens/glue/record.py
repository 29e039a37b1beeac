"""The table that runs are made on and judged against, with its warm-up, calibration and validation periods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of, whole_number
from residlens.glue.quantiles import as_numbers
from residlens.stats.transforms import TRANSFORMS
from residlens.storage.stored import Stored
from residlens.table.contract import Roles, Run, as_frame, find_column, prepare
from residlens.table.times import DAY, YEAR, ticks
from residlens.table.values import measurements

PERIODS = WARMUP, CALIBRATION, VALIDATION = "warm-up", "calibration", "validation"
_MOST_DEFAULT_WARMUP = 0.2  # of the record
_WHOLE_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}")  # A year, month or day that ends a period is all within it.

Limits = Sequence[str] | Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class GlueRecord(Stored):
    """A checked table. ``rows`` has its order and labels: time, site if any, observed, period, and any limits."""

    table: pd.DataFrame
    roles: Roles
    rows: pd.DataFrame
    order: np.ndarray  # positions in the table, by site and then time
    limit_columns: list[str]
    notes: list[str]
    transform: str | None = None  # of the values, before they are scored

    @property
    def sites(self) -> np.ndarray:
        """Each row's site, as a code."""
        return self.rows["site"].cat.codes.to_numpy(np.int64) if "site" in self.rows else np.zeros(len(self.rows), int)

    def scored(self, period: str) -> np.ndarray:
        """The positions of a period's observations, by site and then time."""
        return self.order[((self.rows["period"] == period) & self.rows["observed"].notna()).to_numpy()[self.order]]


def make_record(
    table: Any,
    *,
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    warmup: Any = None,
    warmup_days: float = 0,
    validation: Any = None,
    limits: Limits = None,
    transform: str | None = None,
    needs: Sequence[str] = ("observed",),
) -> GlueRecord:
    """Check a table and mark its periods. ``warmup_days`` is the model's own default for ``warmup``."""
    table = as_frame(table).copy()
    run = prepare(table, observed=observed, time=time, site=site, drivers=[], needs=needs)
    codes = np.where(_in_warmup(run, warmup, warmup_days), 0, 1)
    if validation is not None:
        codes[(codes == 1) & _in_validation(run, validation, codes == 1)] = 2
    counts = np.bincount(codes[np.isfinite(run.observed)], minlength=3)
    if needs and counts[1] < 2:
        raise ResidlensError(
            f"Calibration needs at least 2 observations, but has {counts[1]}: {counts[0]:,} are in the warm-up and "
            f"{counts[2]:,} in validation. Check column {run.roles.observed!r}, warmup= and validation=."
        )
    if validation is not None and not counts[2]:
        raise ResidlensError(f"validation={validation!r} holds no observation. The table ends at {run.times.max()}.")
    columns = {"time": run.times, "site": run.sites, "observed": run.observed}
    if run.censored.any():  # Those rows hold their detection limit, whatever simulation the table came with.
        columns |= {"observed": np.where(run.censored, run.limit, run.observed), "censored": run.censored}
    rows = run.labelled(pd.DataFrame(columns | {"period": pd.Categorical.from_codes(codes, PERIODS)}))
    rows = rows.drop(columns=[] if run.roles.site else ["site"])
    named = [] if limits is None else _add_limits(rows, table, limits)
    notes = [f"Rows with {reason} are not scored: {count:,}." for reason, count in run.left_out.items()]
    transform = None if transform is None else one_of("transform", transform, TRANSFORMS)
    return GlueRecord(table, run.roles, rows, run.order, named, run.notes + notes, transform)


def _in_warmup(run: Run, warmup: Any, default_days: float) -> np.ndarray:
    elapsed = run.tick - run.tick[np.searchsorted(run.site, run.site)]
    if warmup is None:
        length = min(default_days * (DAY if run.roles.dated else run.roles.step), _MOST_DEFAULT_WARMUP * elapsed.max())
    elif isinstance(warmup, Real) or (isinstance(warmup, str) and warmup.isdecimal()):
        steps = whole_number("warmup", int(warmup) if isinstance(warmup, str) else warmup)
        monthly = run.roles.dated and 28 * DAY <= run.roles.step <= 31 * DAY
        length = steps * (YEAR / 12 if monthly else run.roles.step)
        if run.roles.dated and run.times.min().year <= steps <= run.times.max().year:
            run.notes.append(f"The warm-up is {steps:,} steps. To score from that year on, give it as {steps}-01-01.")
    else:
        return run.tick < _tick("warmup", warmup, run, "a number of steps")
    return elapsed < length - run.roles.step / 2


def _in_validation(run: Run, validation: Any, usable: np.ndarray) -> np.ndarray:
    if isinstance(validation, Real) and 0 < float(validation) < 1:
        times = np.unique(run.tick[usable & np.isfinite(run.observed)])
        return np.asarray(run.tick > times[: len(times) - round(len(times) * float(validation))].max(initial=-np.inf))
    first, last = validation if np.shape(validation) == (2,) else (validation, None)
    other = "a share of the record, such as 0.3"
    if run.roles.dated and _WHOLE_PERIOD.fullmatch(str(last)):
        _tick("validation", last, run, other)
        last = pd.Period(str(last)).end_time.floor("s")
    end = np.inf if last is None else _tick("validation", last, run, other)
    return (run.tick >= _tick("validation", first, run, other)) & (run.tick <= end)


def _tick(option: str, moment: Any, run: Run, other: str) -> float:
    """A time that the user gave, on the table's scale. One with no zone is in the table's."""
    try:
        if not run.roles.dated:
            return float(moment)
        stamp = pd.to_datetime([None if isinstance(moment, Real) else moment], format="ISO8601")
        if not stamp.hasnans and (run.times.tz or not stamp.tz):  # A zone means nothing to a table that has none.
            return ticks(stamp if stamp.tz else stamp.tz_localize(run.times.tz))[0]
    except (TypeError, ValueError):
        pass
    raise ResidlensError(f"{option} must be {other}, or a time like the table's {str(run.times[0])!r}, not {moment!r}.")


def _add_limits(rows: pd.DataFrame, table: pd.DataFrame, limits: Any) -> list[str]:
    """Add the limits of acceptability to ``rows``, and return the table's columns that held them."""
    observed, named = rows["observed"].to_numpy(), []
    if isinstance(limits, Mapping) and limits:
        parts = {one_of("A key of limits", key, ("relative", "absolute")): size for key, size in limits.items()}
        relative, absolute = as_numbers("limits", [parts.get("relative", 0), parts.get("absolute", 0)])
        low, high = (observed + side * (absolute + relative * np.abs(observed)) for side in (-1, 1))
    elif np.shape(limits) == (2,):
        named = [find_column(table, str(name), "limits") for name in limits]
        low, high = (measurements(table[name], name, []) for name in named)
    else:
        raise ResidlensError(
            f"limits must name two columns, or be like {{'relative': 0.2, 'absolute': 0.1}}, not {limits!r}."
        )
    if len(bad := np.flatnonzero(~(low <= high) & np.isfinite(observed) & (rows["period"] != WARMUP).to_numpy())):
        raise ResidlensError(
            f"Row {rows.index[bad[0]]} has the limits {low[bad[0]]:g} and {high[bad[0]]:g}. "
            "Every observation needs both, the lower first."
        )
    rows["lower_limit"], rows["upper_limit"] = low, high
    return named
