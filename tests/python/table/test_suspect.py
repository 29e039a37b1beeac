"""Values that were never measured are named; rivers that really stand still, and real extremes, are left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planted import ar1
from residlens.table.contract import prepare
from residlens.table.suspect import find_suspect, without_suspect
from residlens.table.values import measurements


def flow(seed=0, rows=2000):
    return np.exp(np.sin(np.arange(rows) / 58) + 0.6 * ar1(np.random.default_rng(seed), rows, 0.9))


def table_of(observed):
    times = pd.date_range("2001-01-01", periods=len(observed))
    return pd.DataFrame({"time": times, "observed": observed, "simulated": flow(99, len(observed))})


def found_in(observed):
    return find_suspect(prepare(table_of(observed)))


@given(st.integers(0, 99), st.integers(0, 1500), st.integers(30, 400), st.sampled_from([2, 3, 12]))
def test_a_stuck_gauge_is_named(seed, start, length, decimals):
    observed = flow(seed).round(decimals)
    observed[start : start + length] = np.median(observed).round(decimals)
    stretches, suspect = found_in(observed)
    assert list(stretches["kind"]) == ["flat line"] and suspect[start : start + length].all()
    assert suspect.sum() <= length + 2


@pytest.mark.parametrize("decimals", [2, 12])
def test_straight_infill_is_named(decimals):
    observed = flow()
    observed[500:560] = np.linspace(observed[500], observed[500] + 2, 60)
    stretches, suspect = found_in(observed.round(decimals))
    assert list(stretches["kind"]) == ["straight line"] and suspect[502:558].all() and suspect.sum() <= 60


@pytest.mark.parametrize("codes", [[-9], [-9.9], [-1], [-9, -9.9, -1]])
@pytest.mark.parametrize("size", [1, 500])
def test_repeated_codes_are_suspect(codes, size):
    observed, rows = (size * flow()).round(2), np.arange(30) * 61
    observed[rows] = np.resize(codes, 30)
    run = without_suspect(prepare(table_of(observed)))
    assert np.flatnonzero(np.isnan(run.observed)).tolist() == rows.tolist()
    assert run.left_out == {"a suspect observation": 30} and "far from all others" in run.notes[-1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "river",
    [
        lambda q: np.maximum(q - 0.6, 0),
        lambda q: np.maximum(10 * np.log(q) + 4, 0).round(1),
        lambda q: np.maximum(10 * np.log(q) + 4, -0.1).round(1),
        lambda q: np.maximum(q, 0.7),
        lambda q: np.clip(q, 0.5, 3),
        lambda q: np.where(q > 2, q, np.repeat(q[::40].round(1), 40)),
        lambda q: np.repeat(q[::25].round(1), 25),
        lambda q: np.where(np.arange(len(q)) % 365 // 60 == 3, 1.5, q),
        lambda q: np.where(q < 0.3, 0.15, q),
        lambda q: np.where(q < 0.4, 0.001, q),
        lambda q: q.round(0),
        lambda q: pd.Series(q).rolling(30, min_periods=1).mean().round(1).to_numpy(),
    ],
    ids=[
        "dry",
        "frozen",
        "supercooled",
        "least release",
        "capped",
        "spilling",
        "set points",
        "summer release",
        "half the limit",
        "nearly dry",
        "whole",
        "slow",
    ],
)
def test_rivers_that_really_stand_still_are_not_suspect(river, seed):
    assert found_in(river(flow(seed)))[0].empty


def test_an_outage_filled_with_zeros_and_a_common_negative_code_are_suspect():
    observed = flow()
    start = int(np.flatnonzero((observed[:-121] > 1) & (observed[121:] > 1))[50])
    outage = np.where((np.arange(2000) > start) & (np.arange(2000) <= start + 120), 0, observed)
    assert found_in(outage)[1].sum() == 120
    assert found_in(np.where(np.arange(2000) % 3, observed, -9))[1].sum() == 667


def test_real_padding_is_named_and_rounded_low_flows_are_not(data):
    found = find_suspect(prepare(pd.read_parquet(data / "many/gb_catchments.parquet")))[0].set_index("site")
    assert found.loc[["18018", "33053"], "rows"].tolist() == [1462, 365]
    assert not {"55016", "22006", "33029"} & set(found.index)


def test_check_names_a_suspect_stretch(cli, tmp_path):
    observed = flow()
    observed[365:465] = 1.27
    table_of(observed).to_csv(tmp_path / "run.csv", index=False)
    assert "a flat line at 1.27 for 100 rows, from 2002-01-01 to 2002-04-10" in cli("check", tmp_path / "run.csv")[1]


@pytest.mark.parametrize(
    "copy",
    [
        lambda t: np.log(t["observed"]),
        lambda t: (0.3 + 0.5 * t["observed"] ** 0.4).round(2),
        lambda t: 1 / t["observed"],
        lambda t: np.tanh(t["observed"] - t["simulated"]),
    ],
    ids=["log", "rated stage", "falling", "residual"],
)
def test_a_monotone_copy_is_set_aside_but_a_close_driver_is_kept(copy):
    table = table_of(flow())
    upstream = table["observed"] * np.random.default_rng(1).lognormal(0, 0.05, len(table))
    run = prepare(table.assign(stage=copy(table), upstream=upstream))
    assert "monotone copy" in run.set_aside["stage"] and run.roles.drivers == ["upstream"]


@pytest.mark.parametrize(
    ("others", "extreme"),
    [
        ([0.0] * 300 + [0.4, 1.2, 3.0, 4.1] * 5, 99.9),
        (np.linspace(0.5, 25, 200), -9.99),
        (np.linspace(-50, 400, 200), -99),
    ],
    ids=["storm", "frost", "flux"],
)
def test_one_extreme_that_looks_like_a_code_is_kept_and_named(others, extreme):
    notes = []
    assert measurements(pd.Series([*others, extreme]), "x", notes)[-1] == extreme
    assert f"{extreme:g} is kept as a measurement" in notes[0]
