"""Draw parameter sets from their ranges."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, checked_seed, listing, nearest, one_of, whole_number
from residlens.glue.quantiles import as_numbers

SAMPLERS = ("lhs", "sobol", "uniform")
MOST_SETS = 10_000_000
_MOST_VALUES = 100_000_000

Ranges = Mapping[str, Sequence[float]]


def sample(
    ranges: Ranges, *, n: int = 1000, sampler: str = "lhs", log: Sequence[str] | str = (), seed: int = 0
) -> pd.DataFrame:
    """``n`` parameter sets, one in each row. Those named in ``log`` are uniform in their logarithm.

    >>> sorted(sample({"k": (0, 4)}, n=4)["k"].astype(int))
    [0, 1, 2, 3]
    """
    if not isinstance(ranges, Mapping) or not ranges:
        raise ResidlensError(f"ranges must give each parameter's ends, such as {{'k': (0.1, 2)}}, not {ranges!r}.")
    logged = logged_names(log, list(ranges))
    ends = {name: _ends(name, given, name in logged) for name, given in ranges.items()}
    n = whole_number("n", n, 1, min(MOST_SETS, _MOST_VALUES // len(ends)))
    cube = _unit_cube(one_of("sampler", sampler, SAMPLERS), n, len(ends), np.random.default_rng(checked_seed(seed)))
    sets = {}
    for (name, (low, high)), unit in zip(ends.items(), cube, strict=True):
        values = np.exp(np.log(low) + unit * np.log(high / low)) if name in logged else low + unit * (high - low)
        sets[str(name)] = values.clip(low, high)
    return pd.DataFrame(sets).rename_axis("run")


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
    return ends[0], ends[1]


def _unit_cube(sampler: str, n: int, dimensions: int, random: np.random.Generator) -> np.ndarray:
    """Points as dimensions x n."""
    if sampler == "sobol":
        from scipy.stats import qmc

        return qmc.Sobol(dimensions, seed=random).random_base2((n - 1).bit_length())[:n].T
    points = random.random((n, dimensions)).T
    return points if sampler == "uniform" else np.array([(random.permutation(n) + row) / n for row in points])
