"""A plain fault is named and sized, and noise is not. The catchments' observations are generated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planted
import testbed
from bench_symptoms import faulty, noises, symptoms
from faults import FAULTS, delayed


def found(table):
    return symptoms(table).query("found")


def river(seed=0, rows=2200):
    """A generated flow with seasons and storms, and no drivers."""
    rng, time = np.random.default_rng(seed), pd.date_range("2001-01-01", periods=rows)
    flow = np.exp(np.sin(2 * np.pi * np.arange(rows) / 365.25) + 0.7 * planted.ar1(rng, rows, 0.85))
    return pd.DataFrame(
        {"time": time, "observed": flow * np.exp(0.08 * planted.ar1(rng, rows, 0.8)), "simulated": flow}
    )


def lake(seed=0, rows=2200):
    """A generated temperature."""
    rng, time = np.random.default_rng(seed), pd.date_range("2001-01-01", periods=rows)
    warmth = 11 + 8 * np.sin(2 * np.pi * np.arange(rows) / 365.25) + 1.5 * planted.ar1(rng, rows, 0.9)
    return pd.DataFrame({"time": time, "observed": warmth + 0.2 * planted.ar1(rng, rows, 0.6), "simulated": warmth})


@pytest.mark.parametrize("seed", [200, 201])
@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_of_a_catchment_model_is_named_first(data, name, seed):
    table, (size,) = faulty(seed, name)
    first = found(table).iloc[0]
    assert first.name == name
    assert np.isnan(size) or first["size"] == pytest.approx(size, rel=0.15)


def test_two_faults_are_both_sized(data):
    table, sizes = faulty(202, "timing", "scale")
    np.testing.assert_allclose(found(table)["size"][["timing", "scale"]], sizes, atol=0.15)


def test_a_sound_model_and_noise_get_no_symptom(data):
    tables = [testbed.catchment(seed).table() for seed in range(200, 206)] + [table for _, table in noises(200)]
    assert sum(len(found(table)) for table in tables) == 0


@settings(max_examples=12)
@given(st.integers(0, 50), st.sampled_from([-5, -2, -1, 1, 2.5, 7]), st.sampled_from([river, lake]), st.floats(0, 0.6))
def test_a_delay_is_sized_through_gaps(seed, days, kind, missing):
    table = kind(seed)
    table["simulated"] = delayed(table["simulated"].to_numpy(), days)
    table.loc[np.random.default_rng(seed).random(len(table)) < missing, "observed"] = np.nan
    first = found(table.drop(range(500, 620))).iloc[0]
    assert first.name == "timing" and first["size"] == pytest.approx(days, abs=1 / 3)


@settings(max_examples=10)
@given(st.integers(0, 50), st.sampled_from([0.5, 0.8, 1.3, 1000]), st.sampled_from([1e-6, 1, 1e6]))
def test_a_factor_is_the_ratio_of_volumes_in_any_units(seed, factor, unit):
    table = river(seed)
    table[["observed", "simulated"]] *= [unit, unit * factor]
    assert found(table)["size"].to_dict() == {
        "scale": pytest.approx(table["simulated"].sum() / table["observed"].sum())
    }


@pytest.mark.parametrize(
    ("fault", "name", "size"),
    [
        (lambda x: x + 0.8, "offset", 0.8),
        (lambda x: x * 1.2, "scale", 1.2),
        (lambda x: x.mean() + 0.7 * (x - x.mean()), "damping", 0.7),
        (lambda x: x + np.linspace(-1, 1, len(x)), "drift", 2),
        (
            lambda x: x + 8 * np.diff(np.sin(2 * np.pi * (x.index.to_numpy()[:, None] - [0, 15]) / 365.25))[:, 0],
            "seasonal_timing",
            15,
        ),
    ],
)
@pytest.mark.parametrize("sampled", [1, 0.1], ids=["daily", "irregular samples"])
def test_a_temperature_has_its_symptoms_in_degrees(fault, name, size, sampled):
    table = lake()
    table["simulated"] = fault(table["simulated"])
    table.loc[np.random.default_rng(0).random(len(table)) > sampled, "observed"] = np.nan
    assert found(table)["size"].to_dict() == {name: pytest.approx(size, rel=0.1)}


def test_a_symptom_of_one_season_is_said_to_be_so():
    table = river()
    table.loc[table["time"].dt.month.isin([7, 8, 9]), "simulated"] *= 1.7
    (scale,) = found(table).itertuples()
    assert (scale.Index, scale.within) == ("scale", "July to September") and scale.lower < 1.7 < scale.upper


def test_a_symptom_of_high_values_is_said_to_be_so():
    table = lake()
    table["simulated"] += 1.5 * (table["simulated"] > table["simulated"].quantile(0.8))
    assert found(table)["within"].tolist() == ["the highest 20% of values"]


def test_a_step_is_no_drift_and_a_rare_fault_no_offset():
    table = lake()
    assert "drift" not in found(table.assign(simulated=table["simulated"] + (table.index > 1100) - 0.5)).index
    assert found(table.assign(simulated=table["simulated"] + 3 * (table.index % 4 == 0))).empty


@pytest.mark.parametrize("side", ["observed", "simulated"])
@pytest.mark.parametrize("seed", [0, 2, 10, 22])
def test_a_drivers_fault_is_not_taken_for_a_symptom(seed, side):
    weather = planted.weather(seed)
    case, stream = planted.one_fault(weather, seed), 8 + 0.35 * weather["air_temp"].ewm(span=8).mean()
    table = weather.assign(observed=stream, simulated=stream)
    table[side] += 0.5 * (case.table["simulated"] - case.table["observed"])
    assert not set(found(table).index) - {"offset"}


def test_a_store_too_many_is_late_and_damped_though_the_rain_could_mimic_it():
    rng = np.random.default_rng(0)
    rain = pd.Series(rng.gamma(0.7, 8, 2200) * (rng.random(2200) < 0.45))
    flow = 0.6 * rain.ewm(alpha=0.4).mean() + 0.4 * rain.ewm(alpha=0.03).mean()
    table = river().assign(
        rain=rain, observed=flow * rng.lognormal(0, 0.07, 2200), simulated=flow.ewm(alpha=0.3).mean()
    )
    assert set(found(table).index) == {"timing", "damping"}


def test_skewed_noise_with_a_mean_of_one_is_no_offset():
    table = river()
    assert found(
        table.assign(simulated=table["simulated"] * np.random.default_rng(1).lognormal(-0.125, 0.5, 2200))
    ).empty


def test_fahrenheit_is_an_offset_and_a_wider_range():
    table = lake()
    sizes = found(table.assign(simulated=1.8 * table["simulated"] + 32))["size"]
    assert sizes.to_dict() == pytest.approx({"offset": 32 + 0.8 * table["observed"].mean(), "damping": 1.8}, rel=0.02)
