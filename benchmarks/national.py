"""A generated national sample: any number of daily flow records, made one at a time."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from planted import ar1

THIRTY_YEARS = 10_957


def catchment(number: int, days: int = THIRTY_YEARS) -> pd.DataFrame:
    """Every simulation is too high in the heat. Of ten, one is also two days late, and one 1.6 times too high.

    ``revised`` has no fault of the heat.
    """
    rng, time = np.random.default_rng([number, 15]), pd.date_range("1985-01-01", periods=days)
    season = -np.cos(2 * np.pi * np.arange(days) / 365.25)
    rain, air = rng.gamma(0.3, 10, days), 10 + 8 * season + 4 * ar1(rng, days, 0.6)
    pet, keeps = np.maximum(2 + 1.5 * season + 0.5 * rng.normal(size=days), 0), rng.uniform(0.6, 0.85)
    flow = rng.lognormal(1, 1.5) * (0.2 + lfilter([1 - keeps], [1, -keeps], rain * np.exp(-0.3 * pet)))
    revised = np.roll(flow, 2 * (number % 10 == 3)) * (1.6 if number % 10 == 7 else 1)
    columns = {"time": time, "site": f"{1013500 + 100 * number:08d}", "rain": rain, "air_temp": air, "pet": pet}
    observed = flow * np.exp(0.1 * ar1(rng, days, 0.7))
    return pd.DataFrame(
        columns | {"observed": observed, "simulated": revised * np.where(air > 20, 1.3, 1), "revised": revised}
    )


def national_table(sites: int, days: int = THIRTY_YEARS) -> pd.DataFrame:
    """The first ``sites`` catchments."""
    return pd.concat([catchment(number, days) for number in range(sites)], ignore_index=True)


def write_by_site(tables: Iterable[pd.DataFrame], folder: Path) -> Path:
    """Write each site's table as ``site=01013500/part-0.parquet``."""
    for table in tables:
        (place := folder / f"site={table['site'].iloc[0]}").mkdir(parents=True)
        table.drop(columns="site").to_parquet(place / "part-0.parquet", index=False)
    return folder
