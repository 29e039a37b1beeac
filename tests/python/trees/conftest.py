from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """The fits are tiny, and OpenMP's threads only slow them."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def numbers():
    """Generated X (300 x 4) and y."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    return X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + 2


@pytest.fixture
def mixed():
    """A generated table with gaps and three kinds of category, and its y."""
    rng = np.random.default_rng(1)
    effect, reach = rng.normal(size=40), rng.integers(40, size=600)
    table = pd.DataFrame(
        {
            "flow": rng.normal(size=600),
            "soil": pd.Categorical(rng.choice(["sand", "silt", "clay"], 600), ["sand", "silt", "clay"]),
            "temp (°C)": rng.normal(size=600),
            "reach": pd.Categorical(reach * 3 + 5),
        }
    )
    y = table["flow"] * (table["soil"] == "silt") + effect[reach] + table["temp (°C)"]
    table = table.mask(rng.random(table.shape) < 0.1)
    return table, (y + table["soil"].isna()).to_numpy()


@pytest.fixture
def shapley():
    """Shapley values and interaction values of `worth(known columns)`, from their definitions."""

    def enumerate_subsets(worth, count):
        subsets = [frozenset(known) for size in range(count + 1) for known in combinations(range(count), size)]
        v = {known: worth(known) for known in subsets}
        single, pairs = np.zeros(count), np.zeros((count, count))
        for known in subsets:
            size, rest = len(known), set(range(count)) - known
            for i in rest:
                single[i] += (
                    factorial(size) * factorial(count - size - 1) / factorial(count) * (v[known | {i}] - v[known])
                )
                for j in rest - {i}:
                    weight = factorial(size) * factorial(count - size - 2) / factorial(count - 1) / 2
                    pairs[i, j] += weight * (v[known | {i, j}] - v[known | {i}] - v[known | {j}] + v[known])
        return v[frozenset()], single, pairs + np.diag(single - pairs.sum(axis=1))

    return enumerate_subsets
