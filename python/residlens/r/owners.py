"""Which variable lies behind each column that R prepares, found by changing one variable at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError


def owners_of(
    prepare: Callable[[pd.DataFrame], np.ndarray], rows: pd.DataFrame, columns: list[str], levels: dict[str, list[str]]
) -> list[list[str]]:
    """For each of the prepared ``columns``, the variables of ``rows`` that move it. ``levels`` holds known labels."""
    most = max([len(rows), *map(len, levels.values())])
    rows = rows.take(np.arange(most) % len(rows)).reset_index(drop=True)
    usual = prepare(rows)
    owners: list[list[str]] = [[] for _ in columns]
    for name in rows:
        moved = np.zeros(len(columns), bool)
        for values in _changes(rows[name], levels.get(name)):
            with suppress(ResidlensError):  # The change may be no value that the model takes.
                changed = rows.copy()
                changed[name] = values
                found = prepare(changed)
                moved |= ~np.isclose(found, usual, rtol=1e-12, atol=0, equal_nan=True).all(axis=0)
        for column in np.flatnonzero(moved):
            owners[column].append(name)
    return [found or _named_in(column, list(rows)) for column, found in zip(columns, owners, strict=True)]


def _changes(column: pd.Series, levels: list[str] | None) -> Iterator[object]:
    if levels:
        yield from (np.resize(np.roll(levels, turn), len(column)) for turn in (0, 1))
        return
    yield column.array.take(np.random.default_rng(0).permutation(len(column)))
    if column.dtype.kind in "iuf":
        yield column + column.abs() + 1
    elif column.dtype.kind == "b":
        yield ~column


def _named_in(column: str, variables: list[str]) -> list[str]:
    """A column that nothing moved, such as a rare bin, begins with its variable's name."""
    plain = {name: re.sub(r"\W", ".", name) for name in variables}
    begun = [name for name in variables if re.sub(r"\W", ".", column.lstrip("`")).startswith(plain[name])]
    return sorted(begun, key=len)[-1:]
