"""Join tables on the observations' times and sites. docs/files.md gives the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, one_of
from residlens.table.censoring import remark_columns, remark_for, remark_name, remarks, without_marks
from residlens.table.columns import how_to_give, matching, no_such_column
from residlens.table.files.options import read_options
from residlens.table.join.align import WINDOWS, Alignment, Axis
from residlens.table.join.history import assembled, with_history
from residlens.table.join.pairing import (
    Pairing,
    Reading,
    Rules,
    checked_period,
    checked_rules,
    is_direction,
    paired,
    reading_of,
)
from residlens.table.join.parts import (
    Part,
    as_parts,
    at_depths,
    checked_match,
    on_one_clock,
    site_codes,
    with_own_names,
)
from residlens.table.times import DAY, duration_text
from residlens.table.values import categories, is_numeric
from residlens.table.zones import named_zone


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
    meaning: str | Mapping[str, str] | Sequence[str] | None = None,
    stamp: str | Mapping[str, str] | Sequence[str] | None = None,
    where: Mapping[str, Any] | Sequence[str] | None = None,
    replicates: str | None = None,
    match: Any = None,
) -> pd.DataFrame:
    """One table, with the observations' rows and the columns of all. Like is paired with like.

    Observations and simulation are compared over the coarser of their periods, in the observations' unit.
    Steps between the observations get rows too, where another table has values, so that lags and memory work.
    ``attrs["rules"]`` gives the rule that each joined column followed, and ``attrs["notes"]`` says it in words.

    Args:
        tables: Data frames or paths, or one list of them.
        observed: The column whose table gives the rows. With none of that name, the first table does.
        simulated: The model's values, which are paired with the observations. Other columns are drivers.
        time: The column of times, in the tables that have one of that name.
        site: The column of sites, likewise. A table without sites serves every site.
        how: "sample", "hold", "interpolate", "mean", "sum", "min" or "max"; for all columns, or by column.
        window: Where a mean's or sum's period lies: "before", "centred" or "after" each time.
        period: That period's length, such as "7D". By default it is the observations' step, up to a day.
        zone: The zone of the tables whose times have none, and of the result.
        meaning: "instant", "mean", "total", "min" or "max"; for all columns, or by column.
        stamp: Whether times mark a period's "start", "middle" or "end"; for all tables, or for a column's table.
        where: The rows to keep, as in {"reach": 3}, in the tables that have such a column.
        replicates: How rows of one time and site merge: "mean", "median", "min", "max", "first" or "last".
        match: The model's site for each observed one: a mapping, or a table or file of those two columns.
    """
    given = list(tables[0]) if len(tables) == 1 and isinstance(tables[0], list | tuple) else list(tables)
    if not given:
        raise ResidlensError("There is nothing to join. Give data frames, or the paths of files.")
    notes: list[str] = []
    declared = {"meaning": meaning, "stamp": stamp, "where": where, "replicates": replicates}
    options = read_options(time=time, site=site, lenient=True, **declared)
    parts = on_one_clock(as_parts(given, options, {"observed": observed, "simulated": simulated}), zone, notes)
    base, observed = _base(parts, observed)
    parts = [part if part is base else at_depths(part, base, notes) for part in with_own_names(parts, base, notes)]
    others = [part for part in parts if part is not base]
    model, simulated = _holder([*others, base], simulated, "simulated")
    rules = checked_rules(how, [name for part in others for name in part.frame.columns])
    window = None if window is None else one_of("window", window, WINDOWS)
    length, matched = checked_period(period, base.dated), checked_match(match)
    codes = {part: site_codes(part, _sites(part), base, matched, notes) for part in others}

    pairing, rows, own_axis = None, base, _own_axis(base, observed)
    if observed and simulated and model in others and model.timed and is_numeric(model.frame[simulated]):
        by_hand = bool(window or length or rules.get(simulated) or rules.get(None))
        pairing = paired(base, observed, model, simulated, codes[model], ask=not by_hand)
        own_axis = pairing.observed.axis if by_hand else pairing.axis
        if own_axis is not pairing.observed.axis:  # The observations become one more source of values.
            rows, others = _rows_alone(base, own_axis), [base, *others]
            codes[base] = np.arange(len(base.sites.categories))
    axis, origin = _rows(own_axis, [part for part in others if part.timed and part is not base], model, length is None)

    paired_units = {base.unit(observed or ""), pairing.simulated.unit if pairing else ""} - {""}
    joined = _Joined(axis, origin >= 0, rules, window, length, pairing, paired_units, notes)
    for part in others:
        (joined.add_by_time if part.timed else joined.add_by_site)(part, codes[part][axis.site], base)
    table = assembled(rows, rows.order, axis, origin, joined.useful, joined.columns)
    if added := len(table) - len(rows.frame):
        step = "month" if axis.months == 1 and axis.calendar == "M" else duration_text(axis.step, base.dated)
        notes.append(f"{added:,} rows with no observation are added, every {step}, to keep the drivers' history.")
    stamped = _labelled(table, own_axis, zone, notes)
    named_site = site if site and not matching(table.columns, site) else base.site
    table = table.rename(columns={base.site: named_site}) if base.site else table

    read = [f"{part.name}: {note}" for part in parts for note in part.attrs["notes"]]
    units = {name: unit for part in parts for name in part.frame if (unit := part.unit(name)) and name in table}
    table.attrs = {
        "units": units | joined.units,
        "notes": list(dict.fromkeys([*read, f"The rows are those of {base.name}.", *notes])),
        "rules": joined.followed,
        "time_from": [name for part in parts for name in part.attrs.get("time_from", [])],
    }
    roles = {role: name for role, name in (("observed", observed), ("simulated", simulated)) if name and name != role}
    kept = {"shape": roles, "site_from": base.site and named_site, "held": joined.held, "stamp": stamped}
    table.attrs |= {name: value for name, value in kept.items() if value}
    return table


def _holder(parts: list[Part], name: str | None, role: str) -> tuple[Part | None, str | None]:
    """The table and the column that were named for a role, or have its name, or have it by their format."""
    for part in parts:
        if found := matching(part.frame.columns, name or role):
            return part, found[0]
    for part in parts if name is None else ():
        if (declared := part.attrs.get("shape", {}).get(role)) in part.frame.columns:
            return part, declared
    return None, None


def _base(parts: list[Part], observed: str | None) -> tuple[Part, str | None]:
    base, found = _holder(parts, observed, "observed")
    if observed is not None and base is None:
        raise no_such_column(dict.fromkeys(name for part in parts for name in part.frame), observed, "observed")
    base = base or ([part for part in parts if part.timed] or parts)[0]
    if not base.timed:
        raise ResidlensError(f"{base.name} has no times to join on. Name their column with {how_to_give('time')}.")
    numbers = [name for name in base.columns if base.frame[name].dtype.kind in "iuf"]
    alone = len(numbers) == 1 and _holder(parts, None, "simulated")[0] not in (None, base)
    return base, found or (numbers[0] if alone else None)


def _sites(part: Part) -> pd.Categorical:
    return part.sites if part.timed else categories(part.frame[part.site])


def _own_axis(base: Part, observed: str | None) -> Axis:
    """The base's rows, with what is declared of the observations; or of all its columns, if they agree."""
    kinds = base.attrs.get("meaning", {})
    known = {kinds.get(observed)} if observed else set(kinds.values())
    kind = next(iter(known)) if len(known) == 1 else None
    return Reading("", "", base.axis, kind, base.attrs.get("stamp")).axis


def _rows_alone(base: Part, axis: Axis) -> Part:
    """A table of the times and sites of ``axis``, with the site labels as the base has them."""
    frame = pd.DataFrame({"time": axis.times})
    if base.site:
        first = base.order[np.searchsorted(base.axis.site, axis.site)]
        frame[base.site] = base.frame[base.site].array[first]
    return Part(base.name, frame, base.site, {"notes": []})


def _rows(observed: Axis, sources: list[Part], model: Part | None, paced: bool) -> tuple[Axis, np.ndarray]:
    """The rows of the result. Between sparse observations they follow the model's step, up to a day."""
    if not sources:
        return observed, np.arange(len(observed.site))
    pace = max(min(part.axis.step for part in sources), min(model.axis.step, DAY) if model in sources and model else 0)
    return with_history(observed, [part.axis for part in sources], pace if paced else None)


def _labelled(table: pd.DataFrame, axis: Axis, zone: str | None, notes: list[str]) -> str | None:
    """Show the times in ``zone``, with a day or a month under its own date. Returns the stamp that they then have."""
    if not axis.dated:
        return axis.stamp
    times, stamp = pd.DatetimeIndex(table["time"]), axis.stamp
    shown = times.tz if zone is None else named_zone(zone)
    closes = axis.calendar and stamp == "end" and (axis.calendar == "D" or axis.wall.is_month_start.all())
    if axis.calendar and (closes or shown != axis.clock.tz):
        wall = times.tz_convert(axis.clock.tz).tz_localize(None) if times.tz else times
        if closes:
            wall, stamp = (
                wall - (pd.DateOffset(months=axis.months) if axis.calendar == "M" else pd.Timedelta(days=1)),
                "start",
            )
            notes.append("Each time ends a day or a month, so each row is dated by the one that it ends.")
        table["time"] = wall.tz_localize(shown, np.ones(len(wall), dtype=bool), "shift_forward").array
    elif times.tz is not None:
        table["time"] = times.tz_convert(shown).array
    return stamp


@dataclass
class _Joined:
    """The columns that other tables give to the rows of ``axis``. ``own`` marks the rows that the base has."""

    axis: Axis
    own: np.ndarray
    rules: Rules
    window: str | None
    period: float | None
    pairing: Pairing | None
    paired_units: set[str]
    notes: list[str]
    columns: dict[str, Any] = field(default_factory=dict)
    followed: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # those that changed
    held: dict[str, str] = field(default_factory=dict)  # drivers that would not serve as a simulation, and why

    @property
    def useful(self) -> np.ndarray:
        """The base's rows, and those on which some series has a value."""
        timed = (values for name, values in self.columns.items() if self.followed.get(name, "site") != "site")
        return np.any([self.own, *(~pd.isna(values) for values in timed)], axis=0)

    def add_by_site(self, part: Part, sites: np.ndarray, base: Part) -> None:
        """Join a table of the sites' attributes."""
        offered = _sites(part)
        rows = np.append(pd.Index(offered.codes).get_indexer(range(len(offered.categories))), -1)[sites]
        self.notes.append(f"{part.name} has no times, and gives {listing(part.columns)} by site.")
        for name in part.columns:
            self.columns[name], self.followed[name] = part.frame[name].array.take(rows, allow_fill=True), "site"

    def add_by_time(self, part: Part, sites: np.ndarray, base: Part) -> None:
        """Join each column of a table by the rule that was given for it, or that its meaning implies."""
        pairing, marked = self.pairing, remark_columns(part.frame)
        roles = {} if pairing is None else {one.name: one for one in (pairing.observed, pairing.simulated)}
        plain = Alignment(self.axis, _own_axis(part, None), sites, self.window, self.period)
        if part is not base:
            _check_overlap(part, base, plain, self.own)
        units_matter = plain.finer or plain.coarser or plain.source.uneven
        alignments: dict[tuple[Any, ...], Alignment] = {}
        said: dict[tuple[str, str], list[str]] = {}
        for name in (name for name in part.columns if not (part is base and name in marked)):
            column, driver = part.frame[name], name not in roles
            numeric = column.dtype.kind in "biuf" or (
                ("source" not in part.attrs or not driver) and is_numeric(without_marks(column)[0])
            )
            # A column in the unit of the observations or the simulation may be another simulation, and is read as one.
            like = part.unit(name) if part.unit(name) in self.paired_units else None
            reading = roles.get(name) or reading_of(part, name, like, numeric and units_matter)
            cover = pairing.least_cover if pairing and part is base else Alignment.least_cover
            fitting = replace(plain, source=reading.axis, strict=not driver, least_cover=cover)
            alignment = alignments.setdefault((reading.axis.kind, reading.axis.stamp, driver), fitting)
            given = None if part is base else self.rules.get(name) or (self.rules.get(None) if numeric else None)
            if numeric:
                rule = given or reading.rule(alignment, driver)
                self.columns[name] = _aligned(part.numbers(name), reading, rule, alignment)
            else:
                rule = given or ("hold" if alignment.coarser else "sample")
                if rule not in ("sample", "hold"):
                    raise ResidlensError(f"Column {name!r} holds labels, which have no {rule}. Use 'sample' or 'hold'.")
                self.columns[name] = column.array[part.order].take(alignment.rows(rule), allow_fill=True)
            self.followed[name], how = rule, alignment.describe(rule)
            said.setdefault((rule, how), []).append(name)
            if driver and not given and alignment.coarser:
                self.held[name] = f"each value is spread over {duration_text(reading.axis.step, part.dated)}"
            if pairing and reading is pairing.observed:
                self._censor(part, name, marked, alignment)
            if pairing and reading is pairing.simulated:
                self._pair(pairing, alignment, how, by_hand=bool(given or self.window or self.period))
        step = duration_text(plain.source.step, part.dated)
        for (rule, how), names in said.items():
            filled = np.any([~pd.isna(self.columns[name]) for name in names], axis=0)
            self.notes.append(
                f"{part.name}, every {step}, gives {listing(names)}: {how} (how={rule!r}), "
                f"on {np.count_nonzero(filled[self.own]):,} of {self.own.sum():,} rows."
            )

    def _censor(self, part: Part, name: str, marked: dict[str, np.ndarray], alignment: Alignment) -> None:
        """A mean or a total of results, some of them below their limits, is below that of the limits."""
        remark, sides = remark_for(name, list(marked), part.columns), without_marks(part.frame[name])[1]
        sides = np.where(sides, sides, marked[remark] if remark else 0)[part.order]
        if sides.any():
            below, above = (alignment.values(1.0 * (sides == side), "max") > 0 for side in (-1, 1))
            self.columns[name] = np.where(below & above, np.nan, self.columns[name])
            self.columns[remark_name(name)] = remarks(above.astype(int) - below)

    def _pair(self, pairing: Pairing, alignment: Alignment, how: str, by_hand: bool) -> None:
        """Bring the simulation to the observations' unit, and say how the two are compared."""
        observed, simulated = pairing.observed, pairing.simulated
        said: list[str] = []
        self.columns[simulated.name] = pairing.converted(self.columns[simulated.name], alignment, said)
        if observed.unit and simulated.unit:
            self.units[simulated.name] = observed.unit
        if pairing.coarsened and not by_hand:
            merged = (
                "total" if observed.kind == "total" else observed.kind if observed.kind in ("min", "max") else "mean"
            )
            how = f"the observations are merged into their {merged} over {self.axis.period_text()}"
        meant = any(one.kind or one.stamp or one.rows.step != observed.rows.step for one in (observed, simulated))
        taken = f" This takes {pairing.text()}." if meant and not by_hand else ""
        self.notes.append(" ".join([f"Paired {observed.name!r} with {simulated.name!r}: {how}.{taken}", *said]))


def _aligned(values: np.ndarray, reading: Reading, rule: str, alignment: Alignment) -> np.ndarray:
    """``alignment.values``, with compass bearings taken the short way round."""
    if rule not in ("mean", "interpolate") or not is_direction(reading.name, reading.unit):
        return alignment.values(values, rule)
    east, north = (alignment.values(part(np.radians(values)), rule) for part in (np.sin, np.cos))
    return np.degrees(np.arctan2(east, north)).round(9) % 360


def _check_overlap(part: Part, base: Part, alignment: Alignment, observed: np.ndarray) -> None:
    offered, wanted = alignment.source.times, alignment.target.times[observed]
    met = (alignment.values(np.ones(len(offered)), rule) for rule in ("sample", "hold", "mean", "interpolate"))
    if not any(np.isfinite(values[observed]).any() for values in met):
        alike = len(part.columns) == len(base.columns) and all(map(str.startswith, part.columns, base.columns))
        stack = " To put one record after another, stack their rows in one table." if alike else ""
        raise ResidlensError(
            f"{part.name} runs from {offered.min()} to {offered.max()}, and {base.name} from {wanted.min()} to "
            f"{wanted.max()}. They have no times in common. Check the periods, the date order and the zones.{stack}"
        )
