"""Carry the regimes of an earlier diagnosis over to another table's rows, by site and time."""

import os
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.contract import Run
from residlens.table.times import ticks
from residlens.table.values import categories, label_text


def match_regimes(diagnosis: Any, run: Run, notes: list[str]) -> tuple[np.ndarray, pd.Series]:
    """Each sorted row's regime, NaN where it has none, and the words for when each regime occurs."""
    if isinstance(diagnosis, str | os.PathLike):
        from residlens.storage.archive import load

        diagnosis = load(diagnosis)
    regime, nothing = np.full(len(run.order), np.nan), pd.Series([], dtype=object)
    if diagnosis is None:
        return regime, nothing
    if not (hasattr(diagnosis, "clusters") and hasattr(diagnosis, "rows")):
        raise ResidlensError(f"diagnosis must be a result of diagnose, or its file, not a {type(diagnosis).__name__}.")
    if diagnosis.regimes.empty:
        notes.append("The diagnosis found no regimes, so there are none to compare.")
        return regime, nothing
    rows = diagnosis.rows.dropna(subset=["regime"])
    times = pd.Index(rows["time"])
    if _kind(times) != _kind(run.times):
        raise ResidlensError(f"The diagnosis has {_kind(times)}, but the table has {_kind(run.times)}. Use one kind.")
    theirs, ours = [ticks(times)], [run.tick]
    if "site" in rows and run.roles.site is not None:
        theirs.append(categories(rows["site"], list(run.sites.categories)).codes)
        ours.append(run.site)
    elif "site" in rows and rows["site"].nunique() > 1:
        raise ResidlensError("The diagnosis covers several sites, but the table names none. Give site=.")
    known = pd.Series(rows["regime"].to_numpy(dtype=float), pd.MultiIndex.from_arrays(theirs))
    regime = known[~known.index.duplicated()].reindex(pd.MultiIndex.from_arrays(ours)).to_numpy()
    unmatched, hint = int(np.isnan(regime[run.paired]).sum()), _unshared_sites(rows, run)
    if unmatched == len(run.paired):
        raise ResidlensError(
            f"No row has a site and time that the diagnosis covers.{hint or ' Give the diagnosis of this run.'}"
        )
    if unmatched:
        notes.append(
            f"{unmatched:,} of {len(run.paired):,} rows are in no regime, because the diagnosis does not cover their "
            f"site and time.{hint}"
        )
    return regime, diagnosis.regimes["when"]


def _unshared_sites(rows: pd.DataFrame, run: Run) -> str:
    """A sentence, with a leading space, if each side has sites that the other lacks, as when one rounds its labels."""
    if "site" not in rows or run.roles.site is None:
        return ""
    ours, theirs = run.sites.categories, pd.Index([label_text(site) for site in rows["site"].unique()])
    only_ours, only_theirs = ours.difference(theirs, sort=False), theirs.difference(ours, sort=False)
    if only_ours.empty or only_theirs.empty:
        return ""
    return (
        f" It has no site {only_ours[0]!r}, and the table has no {only_theirs[0]!r}. "
        "If the sites are the same, give them the same labels."
    )


def _kind(times: pd.Index) -> str:
    if not isinstance(times, pd.DatetimeIndex):
        return "step numbers"
    return "times with no zone" if times.tz is None else "times with a zone"
