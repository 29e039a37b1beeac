"""Cases in which the nearest answer would send a modeller the wrong way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import residlens as rl
from planted import ar1
from residlens.location.snow import released


def outputs(model, sets, table):
    return np.array([model(one, table) for one in sets.to_dict("records")])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_the_snowpack_is_the_degree_day_loop_at_each_site(seed):
    rng = np.random.default_rng(seed)
    rain, temperature, site = rng.exponential(3, 80), rng.normal(-1, 3, 80), np.repeat([0, 1], 40)
    packs, expected = [0.0, 0.0], []
    for water, degrees, place in zip(rain, temperature, site, strict=True):
        change = water if degrees < 0 else -min(packs[place], rain.mean() * degrees)
        packs[place] += change
        expected.append(water - change)
    assert_allclose(released(rain, temperature, site), expected, atol=1e-9)


def test_other_values_are_not_said_to_mend_a_model_that_lacks_snow(data):
    table = pd.read_csv(data / "runs/sacsma_camels.csv", nrows=4383).rename(columns={"precip": "rain"})
    table = table[["time", "observed", "rain", "air_temp", "pet"]]
    present = {"cmax": 300, "b": 0.5, "quick_share": 0.5, "slow_rate": 0.02, "quick_rate": 0.2}
    where = rl.locate(rl.models.pdm, table, parameters=present, ranges={"cmax": (1, 800), "quick_rate": (0.02, 0.99)})
    assert (where.verdict, *where.processes.iloc[0][["part", "condition"]]) == ("structure", "rain", "snowpack")

    sets = rl.locate_plan(present, rl.models.pdm.ranges)
    planned = rl.locate(None, table, parameters=sets, simulations=outputs(rl.models.pdm, sets, table), warmup=365)
    assert (planned.verdict, planned.change) == ("structure", "none")
    assert "goes with season" in " ".join(planned.findings())


def test_a_best_value_beyond_the_runs_that_fail_is_named(river):
    def model(parameters, table):
        if parameters["quick"] > 0.3:
            raise ArithmeticError("unstable")
        return river.model(parameters, table)

    where = river.locate(model=model, wrong={"quick": 0.2})
    assert (where.verdict, where.parameters.loc["quick", "leaves_range"]) == ("parameter", "")
    assert "still falling where runs with a higher quick failed" in " ".join(where.findings())


def test_a_small_budget_does_not_shrink_the_size_of_a_process(river):
    first = river.locate(river.table(catch=1.45), budget=12).processes.iloc[0]
    assert first["changed"] / first["usual"] == pytest.approx(1.45, abs=0.15)


def test_planned_runs_of_a_model_that_does_not_repeat_itself_are_refused(river):
    rng, table, sets = np.random.default_rng(0), river.table(), rl.locate_plan(river.truth | {"idle": 1})

    def model(parameters, table):
        return river.model(parameters, table.assign(rain=table["rain"] * rng.lognormal(0, 0.3, len(table))))

    with pytest.raises(rl.ResidlensError, match=r"'idle' differ as if at random.*add the first set again"):
        rl.locate(None, table, parameters=sets, simulations=outputs(model, sets, table))
    sets.loc[9] = sets.loc[0]
    with pytest.raises(rl.ResidlensError, match="In runs 0 and 9, the model gave different results"):
        rl.locate(None, table, parameters=sets, simulations=outputs(model, sets, table))
    assert rl.locate(None, table, parameters=sets, simulations=outputs(river.model, sets, table)).verdict == "none"


def test_a_plan_keeps_to_the_ranges_of_a_named_model(cli, tmp_path):
    assert cli("locate", "--plan", "--model", "pdm", "--value", "quick_share=0.7", "-o", str(tmp_path))[0] == 0
    assert pd.read_csv(tmp_path / "plan.csv")["quick_share"].max() == rl.models.pdm.ranges["quick_share"][1]


def test_a_gauge_that_drifts_through_a_short_record_is_mostly_no_process(river):
    sets, verdicts = rl.locate_plan(river.truth, river.ranges), []
    for seed in range(20):
        table, drift = river.table(seed, days=1100), ar1(np.random.default_rng(seed + 50), 1100, 0.98)
        table["observed"] = river.model(river.truth, table) * np.exp(0.15 * drift)
        verdicts.append(rl.locate(None, table, parameters=sets, simulations=outputs(river.model, sets, table)).verdict)
    assert verdicts.count("structure") <= 5  # The test by flips alone accuses 9.
