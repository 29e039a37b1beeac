"""Draw parameter sets from their ranges."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, checked_seed, listing, nearest, one_of, whole_number
from residlens.glue.quantiles import as_numbers
from residlens.storage.atomic import PathLike

SAMPLERS = ("lhs", "sobol", "uniform")
MOST_SETS = 10_000_000
_MOST_VALUES = 100_000_000

_ENDS = {"lower": "upper", "low": "high", "min": "max", "minimum": "maximum", "lb": "ub", "minbound": "maxbound"}

Ranges: TypeAlias = Mapping[str, Sequence[float]] | pd.DataFrame | np.ndarray | PathLike


def sample(
    ranges: Ranges, *, n: int = 1000, sampler: str = "lhs", log: Sequence[str] | str = (), seed: int = 0
) -> pd.DataFrame:
    """``n`` parameter sets, one in each row. Those named in ``log`` are uniform in their logarithm.

    A Latin hypercube (McKay et al. 1979) puts one value of each parameter in each of n equal strata.

    >>> sorted(sample({"k": (0, 4)}, n=4)["k"].astype(int))
    [0, 1, 2, 3]
    """
    ranges = as_ranges(ranges)
    logged = logged_names(log, list(ranges))
    ends = {name: _ends(name, given, name in logged) for name, given in ranges.items()}
    n = whole_number("n", n, 1, min(MOST_SETS, _MOST_VALUES // len(ends)))
    cube = _unit_cube(one_of("sampler", sampler, SAMPLERS), n, len(ends), np.random.default_rng(checked_seed(seed)))
    sets = {}
    for (name, (low, high)), unit in zip(ends.items(), cube, strict=True):
        values = np.exp(np.log(low) + unit * np.log(high / low)) if name in logged else low + unit * (high - low)
        sets[str(name)] = values.clip(low, high)
    return pd.DataFrame(sets).rename_axis("run")


def as_ranges(given: Any) -> dict[str, tuple[float, float]]:
    """Each parameter's ends, from a dict, or from a table or its file.

    A table has a row for each parameter, with columns such as ``lower`` and ``upper``. Or it has two rows and a column
    for each parameter, as airGR's ``SearchRanges`` has; with no names, those are X1, X2 and so on.
    """
    if isinstance(given, str | os.PathLike):
        from residlens.table.read import read_table

        given = read_table(given, time=False)
    if isinstance(given, np.ndarray) and given.ndim == 2 and len(given) == 2 != given.shape[1]:
        given = {f"X{place}": ends for place, ends in enumerate(given.T, 1)}
    if isinstance(given, pd.DataFrame):
        given = _from_table(given)
    if not isinstance(given, Mapping) or not given:
        raise ResidlensError(
            "ranges must give each parameter's name and ends, such as {'k': (0.1, 2)}, or a table with the columns "
            f"name, lower and upper, not {given!r}."
            + (" Name the matrix's columns." if isinstance(given, np.ndarray) else "")
        )
    return {name: _ends(name, ends, False) for name, ends in given.items()}


def _from_table(table: pd.DataFrame) -> Any:
    columns = {str(name).lower(): name for name in table}
    texts = [name for name in table if table[name].dtype.kind not in "iuf"]
    for low, high in _ENDS.items():
        if low in columns and high in columns:
            ends = table[[columns[low], columns[high]]]
            texts = [name for name in texts if name not in ends]
            named = [name for name in texts if str(name).lower().startswith(("name", "par"))] or texts
            names = pd.Index(table[named[0]]) if named else table.index
            if names.has_duplicates:
                raise ResidlensError(f"The table of ranges has {names[names.duplicated()][0]!r} twice. Keep one row.")
            return table if names.dtype.kind in "iuf" else dict(zip(names, ends.to_numpy().tolist(), strict=True))
    # Beside two rows of numbers, a column of text must say which end each is, or else it names two parameters.
    if len(table) == 2 and all(str(table[name].iloc[0]).lower() in _ENDS for name in texts):
        by_row = table.index.dtype.kind not in "iuf" and str(table.index[0]).lower() not in _ENDS
        if not (by_row and table.shape[1] == 2):
            return table.drop(columns=texts).to_dict("list")
    return table


def logged_names(log: Sequence[str] | str | None, names: list[str]) -> list[str]:
    """The parameters that are on a log scale, which must be among ``names``."""
    logged = [log] if isinstance(log, str) else [] if log is None else list(log)
    if unknown := [name for name in logged if name not in names]:
        raise ResidlensError(
            f"log names {unknown[0]!r}, which is no parameter.{nearest(unknown[0], names)} They are {listing(names)}."
        )
    return logged


def _ends(name: str, given: Any, logged: bool) -> tuple[float, float]:
    ends = as_numbers(f"The range of {name!r}", given)
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] > ends[1]:
        raise ResidlensError(f"The range of {name!r} must be two finite numbers, the lower first, not {given!r}.")
    if logged and ends[0] <= 0:
        raise ResidlensError(f"{name!r} is on a log scale, so its range must start above zero, not at {ends[0]:g}.")
    return float(ends[0]), float(ends[1])


def _unit_cube(sampler: str, n: int, dimensions: int, random: np.random.Generator) -> np.ndarray:
    """Points as dimensions x n."""
    if sampler == "sobol":
        from scipy.stats import qmc

        return qmc.Sobol(dimensions, seed=random).random_base2((n - 1).bit_length())[:n].T
    points = random.random((n, dimensions)).T
    return points if sampler == "uniform" else np.array([(random.permutation(n) + row) / n for row in points])
