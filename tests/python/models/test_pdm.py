import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl

USUAL = {"cmax": 120.0, "b": 0.6, "quick_share": 0.7, "slow_rate": 0.03, "quick_rate": 0.45}
SETS = st.fixed_dictionaries({name: st.floats(*ends) for name, ends in rl.models.pdm.ranges.items()})


def weather(days=200, seed=0):
    random = np.random.default_rng(seed)
    rain = random.exponential(15, days) * (random.random(days) < 0.4)
    return pd.DataFrame(
        {"time": pd.date_range("2001-01-01", periods=days), "rain": rain, "pet": random.uniform(0, 6, days)}
    )


def by_the_equations(table, cmax, b, quick_share, slow_rate, quick_rate):
    smax, soil, tanks, flow = cmax / (b + 1), 0.0, [0.0] * 4, []

    def drain(tank, rate, inflow):
        outflow = rate * (tanks[tank] + inflow)
        tanks[tank] += inflow - outflow
        return outflow

    for rain, pet in zip(table["rain"], table["pet"], strict=True):
        critical = min(cmax * (1 - max(1 - soil / smax, 0) ** (1 / (b + 1))) + rain, cmax)
        wetter = smax * (1 - (1 - critical / cmax) ** (b + 1))
        runoff, soil = rain - (wetter - soil), wetter - min(wetter, pet * wetter / smax)
        quick = drain(2, quick_rate, drain(1, quick_rate, drain(0, quick_rate, quick_share * runoff)))
        flow.append(quick + drain(3, slow_rate, (1 - quick_share) * runoff))
    return flow


@given(SETS, st.integers(0, 99))
def test_flow_follows_the_equations(parameters, seed):
    table = weather(seed=seed)
    np.testing.assert_allclose(rl.models.pdm(parameters, table), by_the_equations(table, **parameters), atol=1e-10)


@given(SETS)
def test_mass_is_conserved_on_every_step(parameters):
    table = weather()
    balance = rl.models.pdm.balance(parameters, table)
    kept = (table["rain"] - balance["flow"] - balance["evaporation"]).cumsum()
    np.testing.assert_allclose(balance[["soil", "quick", "slow"]].sum(axis=1), kept, atol=1e-9)
    assert (balance >= 0).all().all()


def test_rows_may_come_in_any_order_and_each_site_starts_empty():
    one, other = weather(seed=1).assign(site="a"), weather(seed=2).assign(site="b")
    both = pd.concat([one, other], ignore_index=True).sample(frac=1, random_state=0)
    expected = np.r_[rl.models.pdm(USUAL, one), rl.models.pdm(USUAL, other)]
    np.testing.assert_array_equal(rl.models.pdm(USUAL, both), expected[both.index])


def test_rates_are_for_a_day_at_any_step():
    table = pd.DataFrame({"time": pd.date_range("2001", periods=60, freq="h"), "rain": [500.0] + [0] * 59, "pet": 0.0})
    flow = rl.models.pdm(USUAL | {"quick_share": 0, "slow_rate": 0.25}, table)
    assert flow[30] / flow[6] == pytest.approx(0.75)


def test_a_change_of_the_clocks_is_no_gap():
    local = weather().assign(time=pd.date_range("2001-01-01", periods=200, tz="Europe/London"))
    np.testing.assert_array_equal(rl.models.pdm(USUAL, local), rl.models.pdm(USUAL, weather()))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(index=[50]), "jumps from 2001-02-19.* at row 51"),
        (lambda t: t.assign(rain=t["rain"].mask(t.index == 7)), "'rain' is missing in row 7"),
        (lambda t: t.assign(pet=t["pet"].mask(t.index == 8, -9999)), "'pet' is missing in row 8"),
        (lambda t: t.assign(rain=t["rain"].mask(t.index == 9, -1)), "'rain' is negative in row 9"),
        (lambda t: t.assign(time=t["time"].mask(t.index == 3)), "Row 3 has no time"),
        (lambda t: t.drop(columns="pet"), "no column 'pet'"),
    ],
)
def test_broken_forcing_is_refused(spoil, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.glue.run(rl.models.pdm, spoil(weather().assign(observed=np.arange(200.0))), n=3)


def test_impossible_or_unknown_parameters_are_refused():
    with pytest.raises(rl.ResidlensError, match="quick_rate must be from 0 to 1"):
        rl.models.pdm(USUAL | {"quick_rate": 1.5}, weather())
    with pytest.raises(rl.ResidlensError, match="Did you mean 'cmax'"):
        rl.models.pdm(USUAL | {"c_max": 1.5}, weather())


def test_the_leaf_river_reaches_the_customary_fit(data):
    table = rl.read_table(data / "catchment" / "leaf_river.csv").head(3652)
    runs = rl.glue.run(rl.models.pdm, table, n=10_000, seed=0)
    flow = by_the_equations(table, **runs.parameters.loc[runs.best("nse")])
    assert runs.scores["nse"].max() == pytest.approx(rl.metrics.nse(table["observed"][365:], flow[365:]))
    assert runs.scores["nse"].max() >= 0.74
