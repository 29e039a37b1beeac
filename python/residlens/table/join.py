"""Join tables on the observations' times and sites. docs/files.md gives the rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, one_of
from residlens.table.align import WINDOWS, Alignment, Axis
from residlens.table.columns import how_to_give, matching, no_such_column
from residlens.table.join_history import assembled, with_history
from residlens.table.join_inputs import Part, as_parts, free_name, on_one_clock, site_codes
from residlens.table.join_rules import Rules, checked_period, checked_rules, rule_for
from residlens.table.times import DAY, arrange, duration_text
from residlens.table.values import categories, is_numeric, measurements

Arranged = tuple[np.ndarray, Axis, pd.Categorical]  # the order of a table's rows, their axis and their sites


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

    Steps between the observations get rows too, where another table has values, so that lags and memory work.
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
    simulated = simulated or "simulated"
    others = [part for part in parts if part is not base]
    order, own_axis, own_sites = _arranged(base, notes)
    sources = {part: _arranged(part, notes) for part in others if part.timed}
    axis, origin = _rows(own_axis, sources, simulated, paced=length is None)
    sites = pd.Categorical.from_codes(axis.site, own_sites.categories)

    columns: dict[str, Any] = {}
    units, followed, useful = dict(base.attrs.get("units", {})), {}, origin >= 0
    for part in others:
        own = [name for name in part.frame.columns if name not in ("time", part.site)]
        if part.timed:
            rows, source, offered = sources[part]
            alignment = Alignment(axis, source, _matched_sites(part, offered, base, sites, notes), window, length)
            _check_overlap(part, base, alignment, origin >= 0)
            found, used = _by_time(part, own, rows, alignment, rules, simulated, origin >= 0, notes)
            useful = np.any([useful, *(~pd.isna(values) for values in found.values())], axis=0)
        else:
            found, used = _by_site(part, own, base, sites, notes), dict.fromkeys(own, "site")
        for name in own:
            if (new := free_name(name, part, [*base.frame.columns, *columns])) != name:
                notes.append(f"{part.name}: Another table has a column {name!r}, so this one is named {new!r}.")
            columns[new], followed[new] = found[name], used[name]
            if unit := part.attrs.get("units", {}).get(name):
                units[new] = unit

    table = assembled(base, order, axis, origin, useful, columns)
    if added := len(table) - len(base.frame):
        step = "month" if axis.calendar == "M" else duration_text(axis.step, base.dated)
        notes.append(f"{added:,} rows with no observation are added, every {step}, to keep the drivers' history.")
    if site and base.site and not matching(table.columns, site):
        table = table.rename(columns={base.site: site})
    read = [f"{part.name}: {note}" for part in parts for note in part.attrs["notes"]]
    table.attrs = {"units": units, "notes": [*read, f"The rows are those of {base.name}.", *notes], "rules": followed}
    table.attrs["time_from"] = [name for part in parts for name in part.attrs.get("time_from", [])]
    return table


def _rows(observed: Axis, sources: dict[Part, Arranged], simulated: str, paced: bool) -> tuple[Axis, np.ndarray]:
    """The rows of the result. Between sparse observations they follow the model's step, up to a day."""
    axes = {part: axis for part, (_, axis, _) in sources.items()}
    if not axes:
        return observed, np.arange(len(observed.site))
    model = [axis.step for part, axis in axes.items() if matching(part.frame.columns, simulated)]
    pace = max(min(axis.step for axis in axes.values()), min(*model, DAY) if model else 0)
    return with_history(observed, list(axes.values()), pace if paced else None)


def _base(parts: list[Part], observed: str | None) -> Part:
    holding = [part for part in parts if matching(part.frame.columns, observed or "observed")]
    if observed is not None and not holding:
        raise no_such_column(dict.fromkeys(name for part in parts for name in part.frame), observed, "observed")
    base = (holding or [part for part in parts if part.timed] or parts)[0]
    if not base.timed:
        raise ResidlensError(f"{base.name} has no times to join on. Name their column with {how_to_give('time')}.")
    return base


def _arranged(part: Part, notes: list[str]) -> Arranged:
    try:
        order, times, sites, left_out = arrange(part.frame, "time", part.site, notes)
    except ResidlensError as error:
        raise ResidlensError(f"{part.name}: {error}") from None
    notes += [f"{part.name}: {count:,} rows have {reason}, and match nothing." for reason, count in left_out.items()]
    return order, Axis(times, sites.codes), sites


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


def _check_overlap(part: Part, base: Part, alignment: Alignment, observed: np.ndarray) -> None:
    offered, wanted = alignment.source.times, alignment.target.times[observed]
    met = (alignment.values(np.ones(len(offered)), rule) for rule in ("sample", "hold", "mean", "interpolate"))
    if not any(np.isfinite(values[observed]).any() for values in met):
        alike = set(part.frame.columns) == set(base.frame.columns)
        stack = " To put one record after another, stack their rows in one table." if alike else ""
        raise ResidlensError(
            f"{part.name} runs from {offered.min()} to {offered.max()}, and {base.name} from {wanted.min()} to "
            f"{wanted.max()}. They have no times in common. Check the periods, the date order and the zones.{stack}"
        )


def _by_time(
    part: Part,
    names: list[str],
    rows: np.ndarray,
    alignment: Alignment,
    rules: Rules,
    simulated: str,
    observed: np.ndarray,
    notes: list[str],
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each column on the sorted rows, and the rule that it followed. ``observed`` marks the base's own rows."""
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
        filled = np.any([~pd.isna(found[name]) for name in following], axis=0)
        notes.append(
            f"{part.name}, every {step}, gives {listing(following)}: {alignment.describe(rule)} (how={rule!r}), "
            f"on {np.count_nonzero(filled[observed]):,} of {observed.sum():,} rows."
        )
    return found, used


def _by_site(part: Part, names: list[str], base: Part, sites: pd.Categorical, notes: list[str]) -> dict[str, Any]:
    offered = categories(part.frame[part.site])
    row_of = pd.Index(offered.codes).get_indexer(range(len(offered.categories)))
    rows = np.append(row_of, -1)[_matched_sites(part, offered, base, sites, notes)]
    notes.append(f"{part.name} has no times, and gives {listing(names)} by site.")
    return {name: part.frame[name].array.take(rows, allow_fill=True) for name in names}
