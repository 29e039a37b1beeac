"""Carry the regimes of an earlier diagnosis over to another table's rows, by site and time."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.contract import Run
from residlens.table.times import ticks
from residlens.table.values import categories, label_text


@dataclass(frozen=True, eq=False)
class Regimes:
    """A diagnosis's rows that have a regime, and the words for when each regime occurs."""

    rows: pd.DataFrame | None
    when: pd.Series

    @classmethod
    def of(cls, diagnosis: Any, notes: list[str]) -> "Regimes":
        """From what the option ``diagnosis=`` was given."""
        if isinstance(diagnosis, str | os.PathLike):
            from residlens.storage.archive import load

            diagnosis = load(diagnosis)
        if diagnosis is not None and not (hasattr(diagnosis, "clusters") and hasattr(diagnosis, "rows")):
            raise ResidlensError(
                f"diagnosis must be a result of diagnose, or its file, not a {type(diagnosis).__name__}."
            )
        if diagnosis is None or diagnosis.regimes.empty:
            notes += ["The diagnosis found no regimes, so there are none to compare."] * (diagnosis is not None)
            return cls(None, pd.Series([], dtype=object))
        rows = diagnosis.rows.filter(["time", "site", "regime"]).dropna(subset=["regime"])
        return cls(rows, diagnosis.regimes["when"])

    def at(self, sites: list[str]) -> "Regimes":
        """Only what a batch of these sites needs."""
        if self.rows is None or "site" not in self.rows or sites == [""]:
            return self
        return Regimes(self.rows[categories(self.rows["site"], sites).codes >= 0], self.when)

    def match(self, run: Run) -> np.ndarray:
        """Each sorted row's regime, by its site and time; NaN where it has none."""
        if (rows := self.rows) is None:
            return np.full(len(run.order), np.nan)
        times = pd.Index(rows["time"])
        if _kind(times) != _kind(run.times):
            raise ResidlensError(
                f"The diagnosis has {_kind(times)}, but the table has {_kind(run.times)}. Use one kind."
            )
        theirs, ours = [ticks(times)], [run.tick]
        if "site" in rows and run.roles.site is not None:
            theirs.append(categories(rows["site"], list(run.sites.categories)).codes)
            ours.append(run.site)
        elif "site" in rows and rows["site"].nunique() > 1:
            raise ResidlensError("The diagnosis covers several sites, but the table names none. Give site=.")
        known = pd.Series(rows["regime"].to_numpy(dtype=float), pd.MultiIndex.from_arrays(theirs))
        return known[~known.index.duplicated()].reindex(pd.MultiIndex.from_arrays(ours)).to_numpy()

    def coverage(self, matched: int, rows: int, sites: list[str]) -> list[str]:
        """A note if only some of the table's rows have a regime, and an error if none has."""
        if self.rows is None or matched == rows:
            return []
        hint = _unshared_sites(self.rows, sites)
        if not matched:
            raise ResidlensError(
                f"No row has a site and time that the diagnosis covers.{hint or ' Give the diagnosis of this run.'}"
            )
        return [
            f"{rows - matched:,} of {rows:,} rows are in no regime, because the diagnosis does not cover their "
            f"site and time.{hint}"
        ]


def match_regimes(diagnosis: Any, run: Run, notes: list[str]) -> tuple[np.ndarray, pd.Series]:
    """For a whole table: each sorted row's regime, NaN where it has none, and the words for when each occurs."""
    regimes = Regimes.of(diagnosis, notes)
    regime, sites = regimes.match(run), [] if run.roles.site is None else list(run.sites.categories)
    notes += regimes.coverage(int(np.isfinite(regime[run.paired]).sum()), len(run.paired), sites)
    return regime, regimes.when


def _unshared_sites(rows: pd.DataFrame, sites: list[str]) -> str:
    """A sentence, with a leading space, if each side has sites that the other lacks, as when one rounds its labels."""
    if "site" not in rows or not sites:
        return ""
    ours, theirs = pd.Index(sites), pd.Index([label_text(site) for site in rows["site"].unique()])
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
