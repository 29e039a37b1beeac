"""Put two simulations on the same rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.contract import Run, find_column, prepare
from residlens.table.units import check_alike
from residlens.table.values import measurements

_NOTABLE_SHARE = 0.1


def pair(table: pd.DataFrame, before: str, after: str, **roles: str | None) -> tuple[Run, Run]:
    """The run before and the run after. Each lacks a value wherever the other does."""
    before, after = find_column(table, str(before), "before"), find_column(table, str(after), "after")
    first = prepare(table, simulated=before, drivers=[], **roles)  # type: ignore[arg-type]
    if after in (first.roles.time, first.roles.site, first.roles.observed):
        raise ResidlensError(f"Column {after!r} has two roles. Give after= the column of the second simulation.")
    units = first.roles.units
    like = str(first.roles.observed) if units.get(str(first.roles.observed)) else before
    check_alike((f"Column {after!r}", units.get(after)), (repr(like), units.get(like)), first.notes)
    revised = measurements(table[after], after, first.notes)[first.order]
    lacking = {"no observation": np.isnan(first.observed)}
    lacking |= {f"no value in {before!r}": np.isnan(first.simulated)} | {f"no value in {after!r}": np.isnan(revised)}
    left_out = {reason: count for reason, count in first.left_out.items() if reason in ("no time", "no site")}
    gone = np.zeros(len(revised), dtype=bool)
    for reason, rows in lacking.items():
        if count := int((rows & ~gone).sum()):
            left_out[reason] = count
        gone |= rows
    if gone.all():
        raise ResidlensError(f"No row has an observation and values in both {before!r} and {after!r}. Check the times.")
    first.notes.extend(_dodged(first.simulated - first.observed, gone, before, after))
    first.notes.extend(_dodged(revised - first.observed, gone, after, before))
    first = replace(first, simulated=np.where(gone, np.nan, first.simulated), left_out=left_out)
    return first, replace(first, simulated=np.where(gone, np.nan, revised), roles=replace(first.roles, simulated=after))


def _dodged(residual: np.ndarray, gone: np.ndarray, name: str, other: str) -> list[str]:
    """A note if ``other`` has no value where ``name`` has much of its error, as when a model fails in floods."""
    known = ~np.isnan(residual)
    lost, total = np.sum(residual[known & gone] ** 2), np.sum(residual[known] ** 2)
    if lost <= _NOTABLE_SHARE * total:
        return []
    return [
        f"The verdicts say nothing of the rows where {other!r} has no value. "
        f"Those hold {lost / total:.0%} of the squared error of {name!r}."
    ]
