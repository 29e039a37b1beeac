import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from planted import ar1


def tank(parameters, table):
    """Two linear stores in parallel."""
    rain = parameters["share"] * table["rain"].to_numpy()
    quick, slow = (lfilter([rate], [1, rate - 1], rain) for rate in (parameters["quick"], parameters["slow"]))
    return 0.6 * quick + 0.4 * slow


class River:
    """Generated weather, and a gauge with 5% AR(1) noise."""

    model = staticmethod(tank)
    truth = {"share": 0.5, "quick": 0.4, "slow": 0.03}  # noqa: RUF012
    ranges = {"share": (0.1, 1.5), "quick": (0.05, 0.95), "slow": (0.005, 0.2)}  # noqa: RUF012

    def table(self, seed=0, catch=1.0, days=1500):
        """``catch`` is the true precipitation over the measured one, below freezing."""
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"time": pd.date_range("2001", periods=days)})
        table["rain"] = rng.exponential(8, days) * (rng.random(days) < 0.4)
        table["air_temp"] = 6 - 8 * np.cos(np.arange(days) * 2 * np.pi / 365.25) + 4 * ar1(rng, days, 0.7)
        true = table.assign(rain=table["rain"] * np.where(table["air_temp"] < 0, catch, 1))
        return table.assign(observed=tank(self.truth, true) * np.exp(0.05 * ar1(rng, days, 0.8)))

    def locate(self, table=None, model=tank, wrong=None, **options):
        import residlens as rl

        options = {"parameters": self.truth | (wrong or {}), "ranges": self.ranges, "workers": 0} | options
        return rl.locate(model, self.table() if table is None else table, **options)


@pytest.fixture(scope="session")
def river():
    return River()
