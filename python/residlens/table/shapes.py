"""From the shape in which a table was saved to one row for each time and site."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.table.censoring import remark_columns, remark_for, remark_name, remarks
from residlens.table.columns import check_size, find_column, how_to_give, matching, optional_column, plain_name, words
from residlens.table.files.names import units_of
from residlens.table.files.options import ReadOptions
from residlens.table.units import converted
from residlens.table.values import label_text

_UNIT_IN_NAME = re.compile(r"\s*(\[[^\]]*\]|\((?!obs|sim)[^)]*\))\s*$", re.IGNORECASE)
_OBSERVED = re.compile(r"(?i)\(?(obs(erved)?|meas(ured)?)\)?(?![a-z])")
_SIMULATED = re.compile(r"(?i)\(?(sim(ulated)?|mod(ell?ed)?)\)?(?![a-z])")
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?)(\D*)")
_RESULT_WORDS = {"result", "value", "va", "measure", "observed", "simulated"}


def shaped(table: pd.DataFrame, options: ReadOptions, whole: bool = True) -> pd.DataFrame:
    """``table`` after the options that pick rows, reshape it and declare its meaning. A chunk is not ``whole``."""
    # A site can be picked from a wide table only once the sites are its rows.
    late = {name: values for name, values in options.where.items() if not matching(table.columns, name)}
    implied = "wide" in table.attrs.get("shape", {}) and not options.lenient
    if wide := options.wide or (implied and bool(matching(late, _site_name(table, options.site)))):
        early = {name: values for name, values in options.where.items() if name not in late}
        table = lengthened(picked(table, replace(options, where=early), whole), wide, options.site)
    table = picked(table, replace(options, where=late) if wide else options, whole)
    for option, column in options.columns:
        if not options.lenient and option != "where":
            find_column(table, column, option)
    for name, kind in sorted(options.meaning.items(), key=lambda pair: pair[0] is not None):
        named = table.columns.drop("time", errors="ignore") if name is None else matching(table.columns, name)
        table.attrs["meaning"] = table.attrs.get("meaning", {}) | dict.fromkeys(named, kind)
    for name, side in sorted(options.stamp.items(), key=lambda pair: pair[0] is not None):
        if name is None or matching(table.columns, name):
            table.attrs["stamp"] = side
    if options.replicates and not whole:
        raise ResidlensError("Replicates cannot be merged in chunks. Read the file whole.")
    return merged(table, options.replicates, options.site) if options.replicates and "time" in table else table


def _noted(table: pd.DataFrame, attrs: Mapping[str, Any], *notes: str) -> pd.DataFrame:
    table.attrs = {**attrs, "notes": [*attrs.get("notes", []), *notes]}
    return table


def rows_where(table: pd.DataFrame, options: ReadOptions, whole: bool = True) -> tuple[np.ndarray, list[str]]:
    """Which rows ``where`` keeps, and its conditions in words."""
    keep, said = np.ones(len(table), dtype=bool), []
    for asked, values in options.where.items():
        if options.lenient and not matching(table.columns, asked):
            continue
        codes, distinct = pd.factorize(table[name := find_column(table, asked, "where")])
        labels = [label_text(label) for label in distinct]
        for value in values if whole else ():
            if _key(value) not in map(_key, labels):
                raise ResidlensError(
                    f"No row has {value!r} in {name!r}.{nearest(value, labels)} It holds {listing(sorted(labels), 30)}."
                )
        keep &= np.isin([*map(_key, labels), ""], [*map(_key, values)])[codes]
        said.append(f"{name!r} is {' or '.join(map(repr, values))}")
    if whole and not keep.any():
        raise ResidlensError(f"There is no row where {' and '.join(said)}. Loosen {how_to_give('where')}.")
    return keep, said


def _key(label: str) -> str:
    return repr(float(label)) if re.fullmatch(r"-?\d{1,15}(\.\d*)?", label) else plain_name(label)


def picked(table: pd.DataFrame, options: ReadOptions, whole: bool) -> pd.DataFrame:
    """The rows that ``where`` keeps. A long table's column of units then gives the unit of its results."""
    keep, said = rows_where(table, options, whole) if options.where else (None, [])
    if not said or keep is None:
        return table
    note = f"Only the rows where {' and '.join(said)} are kept" + (
        f": {keep.sum():,} of {len(table):,}." if whole else "."
    )
    table = _noted(table[keep].reset_index(drop=True) if whole else table[keep].copy(), table.attrs, note)
    units = [name for name in table if words(name)[-1:] in (["unit"], ["units"]) and table[name].dtype.kind == "O"]
    results = [name for name in table if _RESULT_WORDS & set(words(name)) and table[name].dtype.kind in "if"]
    return in_one_unit(table, results[0], units[0]) if len(units) == len(results) == 1 and whole else table


def in_one_unit(table: pd.DataFrame, result: str, unit: str) -> pd.DataFrame:
    """Bring the column ``result`` to the commonest of the units that the column ``unit`` gives for its rows."""
    counts = table[unit][table[result].notna()].value_counts()
    if not len(counts):
        return table
    values, usual = table[result].to_numpy(dtype=float, copy=True), counts.index[0]
    for other in counts.index[1:]:
        rows = table[unit].isin([other]).to_numpy()
        own = (f"Part of {result!r}", other)
        try:
            values[rows] = converted(values[rows], own, ("the rest", usual), table.attrs["notes"])
        except ResidlensError:
            raise ResidlensError(
                f"Column {result!r} is in {listing(counts.index)}, which do not convert. "
                f"Keep one, with {how_to_give('where', f'{unit}={usual}')}."
            ) from None
    table[result], table[unit] = values, usual
    table.attrs["units"] = table.attrs.get("units", {}) | {result: usual}
    return table


def _stem(name: str, role: re.Pattern[str] | None = None) -> str:
    """A name without its unit, and without the word for its ``role``."""
    bare = _UNIT_IN_NAME.sub("", name) if units_of([name], []) or name.endswith("]") else name
    return re.sub(r"([ _.])[ _.]+", r"\1", role.sub("", bare, 1) if role else bare).strip(" _.-")


def pairs(columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The observed and the simulated column of each site, from names such as 'Qobs_7' and 'Qsim_7'."""
    observed = {_stem(name, _OBSERVED): name for name in columns if _OBSERVED.search(name)}
    others = [name for name in columns if name not in observed.values()]
    simulated = {_stem(name): name for name in others}
    simulated |= {_stem(name, _SIMULATED): name for name in others if _SIMULATED.search(name)}
    return {label: (name, simulated[label]) for label, name in observed.items() if label in simulated}


def shape_of_pairs(table: pd.DataFrame) -> dict[str, str]:
    """What a format with a pair of columns for each gauge implies. One gauge needs only its roles."""
    found = list(pairs(list(table.columns)).values())
    if len(found) == 1:
        return {"observed": found[0][0], "simulated": found[0][1]}
    return {"wide": "pairs"} if found else {}


def other_gauges(columns: Sequence[str], observed: str, units: Mapping[str, str]) -> list[str]:
    """The columns that hold the same quantity as ``observed``, measured at another gauge or depth."""
    marked = [name for name, _ in pairs(columns).values()]
    alike = marked if observed in marked or units.get(observed) else []
    if (own := _NUMBERED.fullmatch(observed)) and own[1] != "column_":
        numbered = filter(None, map(_NUMBERED.fullmatch, columns))
        alike += [found[0] for found in numbered if found.group(1, 3) == own.group(1, 3)]
    return [name for name in alike if name != observed and units.get(name) == units.get(observed)]


def _site_labels(stems: list[str]) -> list[str]:
    """Numbers, where the names differ in nothing else: 'wtr_0.5' is the depth 0.5."""
    found = [_NUMBERED.fullmatch(stem) for stem in stems]
    if not all(found) or len({one.group(1, 3) for one in found if one}) > 1:
        return stems
    numbers = [one[2].replace(",", ".") for one in found if one]
    return [label_text(float(number)) if "." in number else number for number in numbers]


def _site_name(table: pd.DataFrame, site: str | None) -> str:
    return site or ("depth" if table.attrs.get("profile") else "site")


def lengthened(table: pd.DataFrame, wide: str | bool, site: str | None = None) -> pd.DataFrame:
    """A table with a column, or a pair of them, for each site, as one with a row for each time and site."""
    attrs = dict(table.attrs)
    shape, units = attrs.pop("shape", {}), attrs.get("units", {})
    name = (shape.get("role") or shape.get("wide") or "pairs") if wide is True else str(wide)
    numeric = [one for one in table.columns if one != "time" and table[one].dtype.kind in "iuf"]
    dropped: list[str] = []
    if name == "pairs":
        if not (found := pairs(numeric)):
            raise ResidlensError(
                "No columns pair up as 'A (observed)' and 'A', or 'Qobs_7' and 'Qsim_7', do. If all hold one quantity, "
                f"name it, as in {how_to_give('wide', 'observed')}."
            )
        stems, stacks = (
            list(found),
            dict(zip(("observed", "simulated"), zip(*found.values(), strict=True), strict=True)),
        )
        used, unit = [one for pair in found.values() for one in pair], units.get(stacks["observed"][0])
        ungauged = {_stem(one) for one in numeric if unit and units.get(one) == unit and unit in one}
        dropped = [one for one in numeric if one not in used and (_OBSERVED.search(one) or _stem(one) in ungauged)]
    else:
        numbered = [one for one in numeric if _NUMBERED.fullmatch(_stem(one))]
        stems = [_stem(one) for one in numbered]
        used = numbered if 2 * len(numbered) > len(numeric) and _site_labels(stems) != stems else numeric
        used = numbered if numbered and all(stem[-1].isdigit() and stem[0] in "-0123456789" for stem in stems) else used
        stems, stacks = [_stem(one) for one in used], {name: tuple(used)}
    marked = {one: remark_name(one) for one in used if remark_name(one) in table}
    rest = table.drop(columns=[*used, *dropped, *marked.values()])
    site = _site_name(table, site)
    if not used or (clash := [one for one in (*stacks, site) if matching(rest.columns, one)]):
        cause = f"It already has a column {clash[0]!r}" if used else "It has no columns of numbers"
        raise ResidlensError(f"{cause}, so {how_to_give('wide')} does not apply.")
    check_size(len(table) * len(stems), rest.shape[1])
    long = rest.iloc[np.tile(np.arange(len(table)), len(stems))].reset_index(drop=True)
    notes: list[str] = []
    if stems != [""]:
        labels: Any = _site_labels(stems)
        labels = np.abs(pd.to_numeric(labels)) if attrs.get("profile") else labels
        long.insert(int("time" in long), site, pd.Series(labels).repeat(len(table)).array)
        attrs["site_from"] = site
        units = units | ({site: "m"} if attrs.get("profile") else {})  # as the formats of profiles have them
    meaning = attrs.get("meaning", {})
    for new, old in stacks.items():
        like = (repr(old[0]), units.get(old[0]))
        each = [converted(table[one].to_numpy(float), (repr(one), units.get(one)), like, notes) for one in old]
        long[new] = np.concatenate(each)
        if marked.keys() & old:
            blank = pd.Series(remarks(np.zeros(len(table), int)))
            long[f"{new}_remark"] = pd.concat(table[marked[one]] if one in marked else blank for one in old).array
        units, meaning = (known | ({new: known[old[0]]} if old[0] in known else {}) for known in (units, meaning))
    attrs |= {
        key: {k: v for k, v in known.items() if k in long} for key, known in (("units", units), ("meaning", meaning))
    }
    notes.append(f"The columns {listing(used, 4)} become {listing(stacks)}.")
    notes += [f"{listing(dropped, 4)} are of sites that lack a pair, and are left out."] * bool(dropped)
    return _noted(long, attrs, *notes)


def as_implied(tables: list[pd.DataFrame], named: Mapping[str, Any], site: str | None) -> list[pd.DataFrame]:
    """Lengthen each table whose format is wide, unless the user ``named`` a column as saved."""
    asked = [str(name) for name in named.values() if name]
    taken = {role for role, name in named.items() if name and plain_name(name) != role}
    taken |= {role for role in named for table in tables if matching(table.columns, role)}
    taken |= {role for role in named for table in tables if role in table.attrs.get("shape", {})} - {"observed"}
    wide = [table for table in tables if "wide" in table.attrs.get("shape", {})]
    as_saved = any(matching(table.columns, name) for table in wide for name in asked)
    done = []
    for table in tables:
        shape = table.attrs.get("shape", {})
        role = shape.get("role") if shape.get("role") not in taken else None
        if "wide" in shape and not as_saved:
            table = lengthened(table, role or shape["wide"], site)
            taken |= {role} if role else set()
        done.append(table)
    return done


def merged(table: pd.DataFrame, rule: str, site: str | None) -> pd.DataFrame:
    """One row for each time and site. A result that is made from a censored one is censored on the same side."""
    site = next(iter(matching(table.columns, site)), None) if site else optional_column(table, None, "site")
    keys = ["time", *filter(None, [site])]
    group = table.groupby(keys, sort=False, observed=True).ngroup().to_numpy(dtype=float, na_value=np.nan)
    group = pd.factorize(np.where(group >= 0, group, -1 - np.arange(len(table))))[0]  # Rows with no place stay apart.
    if not (repeats := len(table) - group.max() - 1):
        return table
    marked = remark_columns(table)
    numbers = [one for one in table if table[one].dtype.kind in "iuf" and one not in (*keys, *marked)]
    rows = table.groupby(group)
    one_each = rows.agg({name: rule if name in numbers else "first" for name in table.columns})
    for name in numbers:
        if remark := remark_for(name, list(marked), list(table.columns)):
            # Move each censored result a little to its side, and see which way the merged one moves.
            nudge = 1e-6 * table[name].abs().clip(lower=1e-9)
            below, above = (
                (table[name] + side * nudge * (marked[remark] == side)).groupby(group).agg(rule) != one_each[name]
                for side in (-1, 1)
            )
            known = one_each[name].notna()
            one_each[name] = one_each[name].mask(below & above)
            one_each[f"{name}_remark"] = remarks(((above & known).astype(int) - (below & known)).to_numpy())
    stale = [name for name in marked if name.removesuffix("_remark") not in numbers]
    one_each = one_each.drop(columns=stale).reset_index(drop=True)
    return _noted(one_each, table.attrs, f"{repeats:,} replicate rows are merged, by their {rule}.")
