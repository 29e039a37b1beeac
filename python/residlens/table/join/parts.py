"""The tables of a join, brought to one clock and one set of site labels."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.censoring import without_marks
from residlens.table.columns import (
    as_frame,
    check_size,
    how_to_give,
    matching,
    names_labels,
    no_such_column,
    optional_column,
    time_column,
    words,
)
from residlens.table.files.names import PARTS, part_name
from residlens.table.files.options import ReadOptions, by_column
from residlens.table.join.align import Axis
from residlens.table.read import read_with
from residlens.table.shapes import as_implied, shaped
from residlens.table.times import arrange, as_times, numbered_times
from residlens.table.units import converted
from residlens.table.values import is_numeric, label_text, measurements
from residlens.table.zones import in_zone, named_zone, zone_name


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

    @property
    def columns(self) -> list[str]:
        """All but the times and the sites."""
        return [name for name in self.frame.columns if name not in ("time", self.site)]

    @property
    def profile(self) -> str | None:
        """'depth' or 'height', if the sites are levels in one water column."""
        named = next((word for word in words(self.site or "")[:1] if word in ("depth", "height")), None)
        return self.attrs.get("profile", named) if self.site and is_numeric(self.frame[self.site]) else None

    def unit(self, name: str) -> str:
        """A column's declared unit, or nothing."""
        return self.attrs.get("units", {}).get(name, "")

    def numbers(self, name: str) -> np.ndarray:
        """A column's values on the sorted rows, with the limit for a censored one."""
        return measurements(without_marks(self.frame[name])[0], name, self.attrs["notes"])[self.order]

    @cached_property
    def _arranged(self) -> tuple[np.ndarray, pd.Index, pd.Categorical]:
        try:
            order, times, sites, left_out = arrange(self.frame, "time", self.site, self.attrs["notes"])
        except ResidlensError as error:
            raise ResidlensError(f"{self.name}: {error}") from None
        self.attrs["notes"] += [f"{count:,} rows have {why}, and match nothing." for why, count in left_out.items()]
        return order, times, sites

    @property
    def order(self) -> np.ndarray:
        """The rows' positions, sorted by site and time."""
        return self._arranged[0]

    @property
    def sites(self) -> pd.Categorical:
        """The sorted rows' sites."""
        return self._arranged[2]

    @cached_property
    def axis(self) -> Axis:
        """The sorted rows, with the length of their periods if the file declares one."""
        return Axis(self._arranged[1], self.sites.codes, length=self.attrs.get("period"))


def as_parts(tables: list[Any], options: ReadOptions, named: dict[str, str | None]) -> list[Part]:
    """Read, shape and name each table. An option that names a column applies to the tables that have it."""
    time, site = next(iter(options.time or ()), None), options.site
    frames = [
        shaped(as_frame(table), options) if isinstance(table, pd.DataFrame) else read_with(table, options)
        for table in tables
    ]
    implied = zip(frames, as_implied(frames, named, site), strict=True)
    # Options may name the columns that a wide format has only now.
    later = ReadOptions(where=options.where, meaning=options.meaning, stamp=options.stamp, lenient=True)
    frames = [frame if long is frame else shaped(long, later) for frame, long in implied]
    columns = [str(name) for frame in frames for name in (*frame.columns, *frame.attrs.get("time_from", ()))]
    for option, name in (("time", time), ("site", site)):
        if name is not None and not matching([*columns, *(str(frame.index.name) for frame in frames), "time"], name):
            raise no_such_column(dict.fromkeys(columns), name, option)
    for option, name in options.columns:
        if not matching(columns, name):
            raise no_such_column(dict.fromkeys(columns), name, option)
    names = [frame.attrs.get("source", f"table {number}") for number, frame in enumerate(frames, 1)]
    names = [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]
    parts = []
    for name, frame in zip(names, frames, strict=True):
        try:
            parts.append(_part(name, as_frame(frame), time, site))
        except ResidlensError as error:
            raise ResidlensError(f"{name}: {error}") from None
    return _with_depths(parts)


def _with_depths(parts: list[Part]) -> list[Part]:
    """Where one table is a profile, the others' columns of depths are their sites too."""
    if not any(part.profile for part in parts):
        return parts
    depths = [next((name for name in part.frame if words(name) == ["depth"]), None) for part in parts]
    return [replace(part, site=part.site or depth) for part, depth in zip(parts, depths, strict=True)]


def with_own_names(parts: list[Part], base: Part, notes: list[str]) -> list[Part]:
    """Give a column whose name the base or an earlier table has that name with its own table's."""
    taken, renamed = list(base.frame.columns), []
    for part in parts:
        names = {}
        for name in () if part is base else part.columns:
            new = name
            while matching(taken, new):
                new = f"{new}_{Path(part.name).stem.replace(' ', '_')}"
            if new != name:
                names[name] = new
                notes.append(f"{part.name}: Another table has a column {name!r}, so this one is named {new!r}.")
            taken.append(new)
        attrs = {key: {names.get(k, k): v for k, v in part.attrs.get(key, {}).items()} for key in ("units", "meaning")}
        attrs["shape"] = {role: names.get(name, name) for role, name in part.attrs.get("shape", {}).items()}
        renamed.append(
            replace(part, frame=part.frame.rename(columns=names), attrs=part.attrs | attrs) if names else part
        )
    return renamed


def _part(name: str, frame: pd.DataFrame, time: str | None, site: str | None) -> Part:
    attrs = {**frame.attrs, "notes": list(frame.attrs.get("notes", []))}
    sites = matching(frame.columns, site or "site") or list(filter(None, [optional_column(frame, None, "site")]))
    frame.attrs = {}
    try:
        column = time_column(frame, time if matching([*frame.columns, str(frame.index.name)], time or "") else None)
    except ResidlensError:
        if sites and not frame[sites[0]].duplicated().any():
            return Part(name, frame, sites[0], attrs)
        if not (column := next(filter(_names_years, frame.columns), None)):
            raise
    times = as_times(frame.index.to_series() if column is None else frame[column], column or "index", attrs["notes"])
    frame = frame.reset_index(drop=True) if column is None else frame.drop(columns=column)
    frame = frame.rename(columns={other: f"{other}_2" for other in matching(frame.columns, "time")})
    frame.insert(0, "time", times.array)
    attrs["time_from"] = [*attrs.get("time_from", []), *filter(None, [time, _names_years(column) and column])]
    return Part(name, frame, sites[0] if sites else None, attrs)


def _names_years(name: Any) -> bool:
    return part_name(str(name)) in PARTS["year"]


def _by_year(part: Part) -> Part:
    """A table whose step numbers are years, with the first day of each."""
    if part.dated or not part.timed or not any(map(_names_years, part.attrs["time_from"])):
        return part
    return replace(part, frame=part.frame.assign(time=numbered_times(part.frame["time"], "year", [], "digits").array))


def _is_daily(times: pd.Series) -> bool:
    """Whether all are at one time of day."""
    return (times - times.dt.normalize()).nunique() == 1


def on_one_clock(parts: list[Part], zone: str | None, notes: list[str]) -> list[Part]:
    """Give every table a zone, or leave them all without. Times of unlike kinds are refused."""
    parts = [_by_year(part) for part in parts] if any(part.dated for part in parts) else parts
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
    # A date is a local one. It needs no zone beside other days, or beside times that are local too.
    dates = [part.name for part in dated if pd.DatetimeIndex(part.frame["time"].dropna()).is_normalized]
    days = [part.name for part in dated if _is_daily(part.frame["time"])]
    local = [found for name, found in zones.items() if found and (name in days or zone_name(found) != "UTC")]
    if len(set(local)) == 1 and len(set(filter(None, zones.values()))) == 1:
        zones |= {name: local[0] for name in dates if zones[name] is None}
    if bare := [name for name, found in zones.items() if found is None]:
        name, found = next((name, found) for name, found in zones.items() if found)
        raise ResidlensError(
            f"The times of {name} have a time zone ({found}), but those of {listing(bare)} have none. "
            f"Say which zone those were kept in, such as {how_to_give('zone', str(found))}."
        )
    return [_zoned(part, zones[part.name]) if part.dated else part for part in parts]


def _zoned(part: Part, zone: Any) -> Part:
    sites = part.frame[part.site] if part.site else None
    try:
        times = in_zone(pd.DatetimeIndex(part.frame["time"]), zone, sites, part.attrs["notes"])
    except ResidlensError as error:
        raise ResidlensError(f"{part.name}: {error}") from None
    return replace(part, frame=part.frame.assign(time=times.array))


def checked_match(match: Any) -> list[tuple[str, str]]:
    """Pairs of a gauge and a reach: from a mapping, "gauge=reach", or a table or file of two columns."""
    if isinstance(match, list | tuple) and len(match) == 1:
        (match,) = match
    if isinstance(match, Path) or (isinstance(match, str) and ("=" not in match or Path(match).is_file())):
        match = read_with(match, ReadOptions(time=[]))
    if isinstance(match, pd.DataFrame):
        if match.shape[1] < 2:
            raise ResidlensError("match needs two columns: the observations' sites, and then the model's.")
        match = match.iloc[:, :2].dropna().to_numpy(dtype=object)
        return [(label_text(gauge), label_text(reach)) for gauge, reach in match]
    return [(label_text(gauge), label_text(reach)) for gauge, reach in by_column(match)]


def site_codes(
    part: Part, offered: pd.Categorical, base: Part, match: list[tuple[str, str]], notes: list[str]
) -> np.ndarray:
    """For each of the base's sites, the code in ``offered`` of the site that serves it, or -1."""
    wanted = base.sites.categories
    if not (part.site and base.site):
        if len(offered.categories) > 1 and (reach := _only_reach(base, match, offered.categories)) is not None:
            notes.append(f"Paired {base.name} with site {offered.categories[reach]} of {part.name}.")
            return np.array([reach])
        if len(offered.categories) > 1:
            keep = how_to_give("where", f"{part.site}={offered.categories[0]}")
            raise ResidlensError(
                f"{part.name} has {len(offered.categories):,} sites, but {base.name} does not say which it is. "
                f"Give it a column {part.site!r} too, or keep one site, as in {keep}."
            )
        return np.zeros(len(wanted), dtype=int)
    for pairs in (match, [pair[::-1] for pair in match]) if match else ():
        gauges, reaches = (pd.Index(labels) for labels in zip(*dict.fromkeys(pairs), strict=True))
        if gauges.is_unique:
            codes = np.append(_positions(reaches, offered.categories), -1)[_positions(wanted, gauges)]
            # A table that is labelled by the gauges themselves is not matched.
            if (codes >= 0).sum() >= max((_positions(wanted, offered.categories) >= 0).sum(), 1):
                shown = [
                    f"{site} with {offered.categories[code]}"
                    for site, code in zip(wanted, codes, strict=True)
                    if code >= 0
                ]
                notes.append(
                    f"Paired sites with those of {part.name}: {', '.join(shown[:5])}{' and so on' * (len(shown) > 5)}."
                )
                break
    else:
        codes = _positions(wanted, offered.categories)
        if (codes != offered.categories.get_indexer(wanted)).any():
            notes.append(f"{part.name}: Site labels are matched without their leading zeros.")
    if (codes < 0).all():
        raise ResidlensError(
            f"{part.name} has sites {listing(offered.categories, 5)}, but the observations are at "
            f"{listing(wanted, 5)}. Give the sites the same labels, or pair them with {how_to_give('match')}."
        )
    if (codes < 0).any():
        notes.append(f"{part.name}: There are no rows for sites {listing(wanted[codes < 0], 5)}.")
    return codes


def _only_reach(base: Part, match: list[tuple[str, str]], offered: pd.Index) -> int | None:
    """For one gauge's table: the place in ``offered`` of the only match, or of the match for a label that it holds."""
    if len(match) > 1:
        labels = [base.frame[name] for name in base.columns if names_labels(name)]
        own = pd.Index(list({label_text(one.dropna().iloc[0]) for one in labels if one.nunique() == 1}), dtype=object)
        match = [pair for pair in match if _positions(pd.Index(pair[:1]), own)[0] >= 0]
    found = _positions(pd.Index(match[0][1:]), offered)[0] if len(match) == 1 else -1
    return int(found) if found >= 0 else None


def _positions(wanted: pd.Index, offered: pd.Index) -> np.ndarray:
    """Where each label is in ``offered``, or -1. Lost leading zeros are forgiven."""
    bare = [labels.str.replace(r"^0+(?=\d+$)", "", regex=True) for labels in (wanted, offered)]
    distinct = bare[1].is_unique and bare[0].nunique() == wanted.nunique()
    return bare[1].get_indexer(bare[0]) if distinct else offered.get_indexer(wanted)


def at_depths(part: Part, base: Part, notes: list[str]) -> Part:
    """A table of profiles at the base's depths: straight between its levels, and its top layer up to the surface."""
    if not (part.profile and base.profile and part.timed):
        return part
    if part.profile != base.profile:
        raise ResidlensError(
            f"{part.name} is by {part.profile}, but {base.name} by {base.profile}. A height above the bottom gives a "
            "depth only with the water level. Have the model write its output at depths below the surface."
        )
    site, wanted = str(part.site), np.unique(base.frame[base.site].dropna().to_numpy(dtype=float))
    frame = part.frame.dropna(subset=["time", site])
    own, other = ((f"{one.site!r} of {one.name}", one.unit(str(one.site))) for one in (part, base))
    level = converted(frame[site].to_numpy(dtype=float), own, other, notes)
    level = -level if level.max() <= 0 < wanted.max() or wanted.min() < 0 <= level.min() else level
    code, times = pd.factorize(frame["time"], sort=True)
    order = np.lexsort((level, code))
    code, level = code[order], level[order]
    if np.any((np.diff(code) == 0) & (np.diff(level) == 0)):
        return part  # Its repeated rows are named when it is sorted.
    check_size(len(times) * len(wanted), 0)
    when, depth = np.repeat(np.arange(len(times)), len(wanted)), np.tile(wanted, len(times))
    first, last = np.searchsorted(code, when), np.searchsorted(code, when, "right") - 1
    below = np.clip(np.searchsorted(code + 1j * level, when + 1j * (depth - 1e-6)), first, last)
    above = np.where(level[below] > depth + 1e-6, np.maximum(below - 1, first), below)
    share = np.where(above < below, depth - level[above], 0) / np.where(above < below, level[below] - level[above], 1)
    top_layer = (depth >= 0) & (level[first] <= level[np.minimum(first + 1, last)] - level[first])
    inside = (depth <= level[last] + 1e-6) & ((depth >= level[first] - 1e-6) | top_layer)
    if not inside.any():
        raise ResidlensError(f"{part.name} has no {part.profile}s about those of {base.name}. Check their units.")
    above, below, share = order[above[inside]], order[below[inside]], share[inside]
    found = frame.iloc[np.where(share < 0.5, above, below)].reset_index(drop=True).assign(**{site: depth[inside]})
    for name in part.columns:
        if frame[name].dtype.kind in "iuf":
            values = measurements(frame[name], name, part.attrs["notes"])
            found[name] = values[above] + share * (values[below] - values[above])
    if share.any():
        notes.append(f"Paired by {part.profile}: each profile of {part.name} is interpolated to those of {base.name}.")
    units = {name: unit for name, unit in part.attrs.get("units", {}).items() if name != site or not other[1]}
    return replace(part, frame=found, attrs=part.attrs | {"units": units})
