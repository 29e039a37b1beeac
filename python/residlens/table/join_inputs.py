"""The tables of a join, brought to one clock and one set of site labels."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import as_frame, how_to_give, matching, no_such_column, time_column
from residlens.table.files.options import read_options
from residlens.table.read import read_with
from residlens.table.times import as_times
from residlens.table.zones import in_zone, named_zone


@dataclass(frozen=True, eq=False)
class Part:
    """One table of a join. Its times, if it has any, are in the column "time"."""

    name: str
    frame: pd.DataFrame
    site: str | None
    attrs: dict[str, Any]

    @property
    def timed(self) -> bool:
        """False for a table of the sites' attributes."""
        return "time" in self.frame.columns

    @property
    def dated(self) -> bool:
        """Whether the times are timestamps."""
        return self.timed and self.frame["time"].dtype.kind == "M"

    @property
    def zone(self) -> dt.tzinfo | None:
        """The zone of the times."""
        return self.frame["time"].dt.tz if self.dated else None


def as_parts(tables: list[Any], time: str | None, site: str | None) -> list[Part]:
    """Read and name each table. ``time`` and ``site`` apply to those that have such a column."""
    options = read_options(time=time, site=site, lenient=True)
    frames = [table if isinstance(table, pd.DataFrame) else read_with(table, options) for table in tables]
    columns = [str(name) for frame in frames for name in (*frame.columns, *frame.attrs.get("time_from", ()))]
    for option, name in (("time", time), ("site", site)):
        if name is not None and not matching([*columns, *(str(frame.index.name) for frame in frames), "time"], name):
            raise no_such_column(dict.fromkeys(columns), name, option)
    names = [frame.attrs.get("source", f"table {number}") for number, frame in enumerate(frames, 1)]
    names = [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]
    parts = []
    for name, frame in zip(names, frames, strict=True):
        try:
            parts.append(_part(name, as_frame(frame), time, site))
        except ResidlensError as error:
            raise ResidlensError(f"{name}: {error}") from None
    return _on_days_ended(parts)


def _on_days_ended(parts: list[Part]) -> list[Part]:
    """A daily value stamped 13 January 24:00 is that of the 13th, though the instant is the start of the 14th."""
    ending = [part for part in parts if part.dated and part.attrs.get("ends_days")]
    if len(ending) == sum(part.dated for part in parts):
        return parts
    for part in ending:
        part.frame["time"] -= pd.DateOffset(days=1)
        part.attrs["notes"].append("Every row is stamped 24:00, so each stands for the day that it ends.")
    return parts


def _part(name: str, frame: pd.DataFrame, time: str | None, site: str | None) -> Part:
    attrs = {**frame.attrs, "notes": list(frame.attrs.get("notes", []))}
    frame.attrs = {}
    sites = matching(frame.columns, site or "site") or matching(frame.columns, "site")
    try:
        column = time_column(frame, time if matching([*frame.columns, str(frame.index.name)], time or "") else None)
    except ResidlensError:
        if not sites or frame[sites[0]].duplicated().any():
            raise
        return Part(name, frame, sites[0], attrs)
    times = as_times(frame.index.to_series() if column is None else frame[column], column or "index", attrs["notes"])
    frame = frame.reset_index(drop=True) if column is None else frame.drop(columns=column)
    frame = frame.rename(columns={other: f"{other}_2" for other in matching(frame.columns, "time")})
    frame.insert(0, "time", times.array)
    attrs["time_from"] = [*attrs.get("time_from", []), *([time] if time else [])]
    return Part(name, frame, sites[0] if sites else None, attrs)


def on_one_clock(parts: list[Part], zone: str | None, notes: list[str]) -> list[Part]:
    """Give every table a zone, or leave them all without. Times of unlike kinds are refused."""
    timed = [part for part in parts if part.timed]
    dated = [part for part in timed if part.dated]
    if 0 < len(dated) < len(timed):
        raise ResidlensError(
            f"{dated[0].name} has timestamps, but {next(p.name for p in timed if not p.dated)} has step numbers. Give "
            f"it timestamps; or, if its numbers are dates, say which kind with {how_to_give('time_numbers')}."
        )
    stated = {part.name: named_zone(part.attrs["stated_zone"]) for part in dated if "stated_zone" in part.attrs}
    if zone is None and not any(part.zone for part in dated) and len(set(stated.values())) < 2:
        if 0 < len(stated) < len(dated):
            notes.append(f"Only {listing(stated)} states a zone. The other times are taken to be on the same clock.")
        return parts
    chosen = None if zone is None else named_zone(zone)
    zones = {part.name: part.zone or stated.get(part.name) or chosen for part in dated}
    if bare := [name for name, found in zones.items() if found is None]:
        name, found = next((name, found) for name, found in zones.items() if found)
        raise ResidlensError(
            f"The times of {name} have a time zone ({found}), but those of {listing(bare)} have none. "
            f"Say which zone those were kept in, such as {how_to_give('zone', str(found))}."
        )
    return [_zoned(part, zones[part.name], chosen) if part.dated else part for part in parts]


def _zoned(part: Part, zone: Any, shown: dt.tzinfo | None) -> Part:
    sites = part.frame[part.site] if part.site else None
    try:
        times = in_zone(pd.DatetimeIndex(part.frame["time"]), zone, sites, part.attrs["notes"])
    except ResidlensError as error:
        raise ResidlensError(f"{part.name}: {error}") from None
    return replace(part, frame=part.frame.assign(time=times.tz_convert(shown or zone).array))


def site_codes(wanted: pd.Categorical, offered: pd.Categorical, name: str, notes: list[str]) -> np.ndarray:
    """For each of ``wanted``, the code of the same label in ``offered``, or -1. Lost leading zeros are forgiven."""
    bare = [labels.categories.str.replace(r"^0+(?=\d+$)", "", regex=True) for labels in (wanted, offered)]
    codes = offered.categories.get_indexer(wanted.categories)
    if bare[0].is_unique and bare[1].is_unique and ((loose := bare[1].get_indexer(bare[0])) != codes).any():
        codes = loose
        notes.append(f"{name}: Site labels are matched without their leading zeros.")
    if (codes < 0).all():
        raise ResidlensError(
            f"{name} has sites {listing(offered.categories, 5)}, but the observations are at "
            f"{listing(wanted.categories, 5)}. Give the sites the same labels."
        )
    if (codes < 0).any():
        notes.append(f"{name}: There are no rows for sites {listing(wanted.categories[codes < 0], 5)}.")
    return codes[wanted.codes]


def free_name(column: str, part: Part, taken: list[str]) -> str:
    """The column's own name; or, if an earlier table has it, that name with its table's."""
    while matching(taken, column):
        column = f"{column}_{Path(part.name).stem.replace(' ', '_')}"
    return column
