import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import residlens as rl


def generated_run(rows=600, sites=None, seed=0):
    """A generated run whose error follows recent rain, and is noisier in wind. Sites add their own bias."""
    rng, frames = np.random.default_rng(seed), []
    for place, site in enumerate(sites or [None]):
        rain, wind = rng.exponential(size=rows), rng.uniform(0, 2, rows)
        simulated = 20 + 3 * np.sin(np.arange(rows) / 9)
        error = 3 * lfilter([0.2], [1, -0.8], rain) + place + 0.3 * wind * rng.normal(size=rows)
        columns = {"observed": simulated - error, "simulated": simulated, "rain": rain, "wind": wind}
        where = {} if site is None else {"site": site, "lon": 8 + place / 10, "lat": 47 + place**2 / 20}
        frames.append(pd.DataFrame({"time": pd.date_range("2020-01-01", periods=rows), **where, **columns}))
    return pd.concat(frames).sort_values("time", kind="stable").reset_index(drop=True)


@pytest.fixture(scope="session")
def generate():
    return generated_run


@pytest.fixture(scope="session")
def table():
    return generated_run(1400)


@pytest.fixture(scope="session")
def fitted(table):
    return rl.correct(table[:600])


@pytest.fixture(scope="session")
def network():
    return generated_run(260, sites=["a", "b", "c", "d"])


@pytest.fixture(scope="session")
def fitted_network(network):
    return rl.correct(network[:800].query("site != 'b'"))
