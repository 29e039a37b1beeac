import numpy as np
import pandas as pd
import pytest

import residlens as rl


@pytest.fixture
def line():
    def line(parameters, table):
        return parameters["a"] * table["x"].to_numpy() + parameters["c"]

    line.ranges = {"a": (0, 4), "c": (-2, 4)}
    return line


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.uniform(0, 5, 60)
    observed = 2 * x + 1 + random.normal(0, 0.5, 60)
    return pd.DataFrame({"time": pd.date_range("2020-01-01", periods=60), "observed": observed, "x": x})


@pytest.fixture
def runs(line, table):
    return rl.glue.run(line, table, n=120)


@pytest.fixture
def catchment():
    random = np.random.default_rng(1)
    rain = random.exponential(14, 500) * (random.random(500) < 0.35)
    table = pd.DataFrame({"time": pd.date_range("2001-01-01", periods=500), "rain": rain, "pet": 2.5})
    truth = {"cmax": 150, "b": 0.6, "quick_share": 0.6, "slow_rate": 0.03, "quick_rate": 0.5}
    return table.assign(observed=rl.models.pdm(truth, table) * random.lognormal(0, 0.1, 500))
