import pytest

import residlens as rl
from roughness import PREDICTORS, generated_reaches, power_law, real_reaches, with_noise


@pytest.fixture(scope="session")
def reaches():
    """Generated attributes in four regions, with a generated n."""
    return generated_reaches(320, regions=4).assign(n=lambda table: with_noise(power_law(table)))


@pytest.fixture(scope="session")
def fitted(reaches):
    return rl.regionalise(reaches, target="n", predictors=PREDICTORS, trials=2)


@pytest.fixture(scope="session")
def real(data):
    """Real attributes, with a generated n."""
    return real_reaches(data).assign(n=lambda table: with_noise(power_law(table)))


@pytest.fixture
def quickly(monkeypatch):
    """`regionalise` by a linear learner, without the clusters and the error model, where a test reads neither."""
    from importlib import import_module

    from sklearn.linear_model import LinearRegression

    monkeypatch.setattr(import_module("residlens.regionalisation.patterns"), "FEWEST_TO_DIVIDE", 10**9)

    def run(table, **options):
        learner = {} if {"model", "trials"} & set(options) else {"learner": LinearRegression()}
        return rl.regionalise(table, **({"target": "n"} | learner | options))

    return run
