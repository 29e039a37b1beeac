"""A generated roughness for real or generated reaches. The study's own roughness table is not available."""

from pathlib import Path

import numpy as np
import pandas as pd

PREDICTORS = ["areasqkm", "lengthkm", "slope", "pathlength", "arbolatesu"]


def power_law(reaches: pd.DataFrame) -> pd.Series:
    """Rougher where it is steep, and smoother downstream."""
    return 0.2 * reaches["slope"].clip(lower=1e-5) ** 0.2 * reaches["arbolatesu"].clip(lower=1e-3) ** -0.1


def bent_law(reaches: pd.DataFrame) -> pd.Series:
    """The power law with a step, a wave and an interaction, none of which a linear trend can follow."""
    steep, long = reaches["slope"] > 0.02, reaches["lengthkm"] > 1
    return power_law(reaches) * np.exp(0.4 * (steep & long) + 0.2 * np.sin(np.log(reaches["arbolatesu"].abs())))


def with_noise(law: pd.Series, seed: int = 0) -> pd.Series:
    """10% noise."""
    return law * np.exp(np.random.default_rng(seed).normal(0, 0.1, len(law)))


def real_reaches(folder: Path) -> pd.DataFrame:
    """NHDPlusV2 attributes (USGS and EPA), faults and all."""
    return pd.read_csv(folder / "rivers" / "nhdplus_reaches.csv", dtype={"comid": str, "reachcode": str})


def generated_reaches(count: int, regions: int = 1, seed: int = 0) -> pd.DataFrame:
    """Generated attributes, with NHDPlus's names and about its spread."""
    rng = np.random.default_rng(seed)
    logs = rng.normal([0, 0, -5, 5, 2], [1, 1, 1.2, 1, 1.5], size=(count, 5))
    table = pd.DataFrame(np.exp(logs), columns=PREDICTORS)
    table.insert(0, "comid", (1000 + np.arange(count)).astype(str))
    table.insert(1, "reachcode", [f"{1 + row % regions:02d}{row:012d}" for row in range(count)])
    return table
