"""What a table holds, in words, for a look before any work is done."""

import numpy as np
import pandas as pd

from residlens.errors import listing
from residlens.table.contract import Run
from residlens.table.suspect import find_suspect, suspect_text
from residlens.table.times import duration_text

_GAP_STEPS = 1.5


def columns_overview(table: pd.DataFrame) -> list[str]:
    """A line for each column: its kind, unit, gaps and range."""
    units = table.attrs.get("units", {})
    lines = [f"{len(table):,} rows, {table.shape[1]:,} columns"]
    width = min(max(map(len, table.columns)), 30)
    for name, column in table.items():
        unit = f" in {units[name]}" if name in units else ""
        missing = f"; {count:,} missing" if (count := column.isna().sum()) else ""
        lines.append(f"  {name:{width}}  {_contents(column.dropna(), unit)}{missing}")
    return lines


def _contents(given: pd.Series, unit: str) -> str:
    if not len(given):
        return "empty"
    if given.dtype.kind == "M":
        return f"times from {given.min()} to {given.max()}"
    if given.dtype.kind in "iuf":
        return f"numbers{unit} from {given.min():.7g} to {given.max():.7g}, mean {given.astype(float).mean():.6g}"
    labels = given.astype(str).unique()
    return f"text, {len(labels):,} distinct: {listing(labels, 4)}"


def run_overview(run: Run) -> list[str]:
    """Suspect observations, the step and the gaps, the overlap with the simulation, and which columns are drivers."""
    roles = run.roles
    sites = f", at {len(run.sites.categories):,} sites in {roles.site!r}" if roles.site else ""
    lines = [suspect_text(suspect, 20)] if len(suspect := find_suspect(run)[0]) else []
    lines += [f"Step: usually {duration_text(roles.step, roles.dated)}{sites}.", f"Gaps in time: {_gaps(run, None)}."]
    if roles.observed and roles.simulated:
        lines += _overlap(run)
    else:
        absent = [role for role in ("observed", "simulated") if getattr(roles, role) is None]
        lines += [f"There is no column {role!r}. To diagnose, name one with --{role}." for role in absent]
    lines += [f"Left out: {count:,} rows with {reason}." for reason, count in run.left_out.items()]
    lines.append(f"Drivers: {listing(sorted(roles.drivers), 200) or 'none'}.")
    return lines + [f"Set aside: {name!r}, since {reason}." for name, reason in sorted(run.set_aside.items())]


def _overlap(run: Run) -> list[str]:
    both = f"{run.roles.observed!r} and {run.roles.simulated!r}"
    if not len(run.paired):
        return [f"Overlap: no row has both {both}."]
    times = run.times[run.paired]
    return [
        f"Overlap: {len(times):,} of {len(run.labels):,} rows have both {both}, from {times.min()} to {times.max()}.",
        f"Gaps in the overlap: {_gaps(run, run.paired)}.",
    ]


def _gaps(run: Run, rows: np.ndarray | None) -> str:
    rows = np.arange(len(run.order)) if rows is None else rows
    lengths = np.where(np.diff(run.site[rows]) == 0, np.diff(run.tick[rows]), 0)
    count = np.count_nonzero(lengths > _GAP_STEPS * run.roles.step)
    if not count:
        return "none"
    longest = rows[lengths.argmax()]
    where = f" at site {run.sites[longest]!r}" if run.roles.site else ""
    return (
        f"{count:,}; the longest is {duration_text(lengths.max(), run.roles.dated)}, after {run.times[longest]}{where}"
    )
