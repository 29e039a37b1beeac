"""Join tables on the observations' times and sites. docs/files.md gives the rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, one_of
from residlens.table.align import WINDOWS, Alignment, Axis
from residlens.table.columns import how_to_give, matching, no_such_column
from residlens.table.join_inputs import Part, as_parts, free_name, on_one_clock, site_codes
from residlens.table.join_rules import Rules, checked_period, checked_rules, rule_for
from residlens.table.order import arrange
from residlens.table.times import duration_text
from residlens.table.values import categories, is_numeric, measurements


def join(
    *tables: Any,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    how: str | Mapping[str, str] | Sequence[str] | None = None,
    window: str | None = None,
    period: str | float | None = None,
    zone: str | None = None,
) -> pd.DataFrame:
    """One table, with the rows of the table that holds the observations and the columns of all.

    ``attrs["rules"]`` gives the rule that each joined column followed, and ``attrs["notes"]`` says it in words.

    Args:
        tables: Data frames or paths, or one list of them.
        observed: The column whose table gives the rows. With none of that name, the first table does.
        simulated: The model's values, which by default are not held over several observations.
        time: The column of times, in the tables that have one of that name.
        site: The column of sites, likewise. A table without sites serves every site.
        how: "sample", "hold", "interpolate", "mean", "sum", "min" or "max"; for all columns, or by column.
        window: Where a mean's or sum's period lies: "before", "centred" or "after" each time.
        period: That period's length, such as "7D". By default it is the observations' step, up to a day.
        zone: The zone of the tables whose times have none, and of the result.
    """
    given = list(tables[0]) if len(tables) == 1 and isinstance(tables[0], list | tuple) else list(tables)
    if not given:
        raise ResidlensError("There is nothing to join. Give data frames, or the paths of files.")
    notes: list[str] = []
    parts = on_one_clock(as_parts(given, time, site), zone, notes)
    base = _base(parts, observed)
    rules = checked_rules(how, [name for part in parts if part is not base for name in part.frame.columns])
    window = None if window is None else one_of("window", window, WINDOWS)
    length = checked_period(period, base.dated)
    order, times, sites = _arranged(base, notes)
    back = np.full(len(base.frame), -1)
    back[order] = np.arange(len(order))

    columns = {name: base.frame[name].array for name in base.frame.columns}
    units, followed = dict(base.attrs.get("units", {})), {}
    for part in (part for part in parts if part is not base):
        own = [name for name in part.frame.columns if name not in ("time", part.site)]
        if part.timed:
            rows, alignment = _aligned(part, base, times, sites, window, length, notes)
            found, used = _by_time(part, own, rows, alignment, rules, simulated or "simulated", notes)
        else:
            found, used = _by_site(part, own, base, sites, notes), dict.fromkeys(own, "site")
        for name in own:
            if (new := free_name(name, part, list(columns))) != name:
                notes.append(f"{part.name}: Another table has a column {name!r}, so this one is named {new!r}.")
            columns[new], followed[new] = pd.api.extensions.take(found[name], back, allow_fill=True), used[name]
            if unit := part.attrs.get("units", {}).get(name):
                units[new] = unit

    table = pd.DataFrame(columns).set_axis(base.frame.index)
    if site and base.site and not matching(columns, site):
        table = table.rename(columns={base.site: site})
    read = [f"{part.name}: {note}" for part in parts for note in part.attrs["notes"]]
    table.attrs = {"units": units, "notes": [*read, f"The rows are those of {base.name}.", *notes], "rules": followed}
    table.attrs["time_from"] = [name for part in parts for name in part.attrs.get("time_from", [])]
    return table


def _base(parts: list[Part], observed: str | None) -> Part:
    holding = [part for part in parts if matching(part.frame.columns, observed or "observed")]
    if observed is not None and not holding:
        raise no_such_column(dict.fromkeys(name for part in parts for name in part.frame), observed, "observed")
    base = (holding or [part for part in parts if part.timed] or parts)[0]
    if not base.timed:
        raise ResidlensError(f"{base.name} has no times to join on. Name their column with {how_to_give('time')}.")
    return base


def _arranged(part: Part, notes: list[str]) -> tuple[np.ndarray, pd.Index, pd.Categorical]:
    try:
        order, times, sites, left_out = arrange(part.frame, "time", part.site, notes)
    except ResidlensError as error:
        raise ResidlensError(f"{part.name}: {error}") from None
    notes += [f"{part.name}: {count:,} rows have {reason}, and match nothing." for reason, count in left_out.items()]
    return order, times, sites


def _matched_sites(
    part: Part, offered: pd.Categorical, base: Part, sites: pd.Categorical, notes: list[str]
) -> np.ndarray:
    if part.site and base.site:
        return site_codes(sites, offered, part.name, notes)
    if len(offered.categories) > 1:
        raise ResidlensError(
            f"{part.name} has {len(offered.categories):,} sites, but {base.name} does not say which it is. "
            f"Give it a column {part.site!r} too, or keep one site."
        )
    return np.zeros(len(sites), dtype=int)


def _aligned(
    part: Part,
    base: Part,
    times: pd.Index,
    sites: pd.Categorical,
    window: str | None,
    period: float | None,
    notes: list[str],
) -> tuple[np.ndarray, Alignment]:
    """The order of ``part``'s rows, and how they meet the base's."""
    rows, own_times, own_sites = _arranged(part, notes)
    target = Axis(times, sites.codes)
    codes = _matched_sites(part, own_sites, base, sites, notes)
    alignment = Alignment(target, Axis(own_times, own_sites.codes), codes, window, period)
    present = np.ones(len(rows))
    if not any(
        np.isfinite(alignment.values(present, rule)).any() for rule in ("sample", "hold", "mean", "interpolate")
    ):
        raise ResidlensError(
            f"{part.name} runs from {own_times.min()} to {own_times.max()}, and {base.name} from {times.min()} to "
            f"{times.max()}. They have no times in common. Check the periods, the date order and the zones."
        )
    return rows, alignment


def _by_time(
    part: Part, names: list[str], rows: np.ndarray, alignment: Alignment, rules: Rules, simulated: str, notes: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each column on the base's sorted rows, and the rule that it followed."""
    found, used = {}, {}
    for name in names:
        column, unit = part.frame[name], part.attrs.get("units", {}).get(name, "")
        numeric = is_numeric(column) and (column.dtype.kind in "biuf" or "source" not in part.attrs)
        used[name] = rule = rule_for(name, unit, numeric, bool(matching([name], simulated)), alignment, rules)
        if numeric:
            found[name] = alignment.values(measurements(column, name, part.attrs["notes"])[rows], rule)
        else:
            found[name] = column.array[rows].take(alignment.rows(rule), allow_fill=True)
    step = duration_text(alignment.source.step, part.dated)
    for rule in dict.fromkeys(used.values()):
        following = [name for name in names if used[name] == rule]
        filled = sum(~pd.isna(found[name]) for name in following)
        notes.append(
            f"{part.name}, every {step}, gives {listing(following)}: {alignment.describe(rule)} (how={rule!r}), "
            f"on {np.count_nonzero(filled):,} of {len(alignment.sites):,} rows."
        )
    return found, used


def _by_site(part: Part, names: list[str], base: Part, sites: pd.Categorical, notes: list[str]) -> dict[str, Any]:
    offered = categories(part.frame[part.site])
    row_of = pd.Index(offered.codes).get_indexer(range(len(offered.categories)))
    rows = np.append(row_of, -1)[_matched_sites(part, offered, base, sites, notes)]
    notes.append(f"{part.name} has no times, and gives {listing(names)} by site.")
    return {name: part.frame[name].array.take(rows, allow_fill=True) for name in names}
