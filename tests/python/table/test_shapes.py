import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.contract import prepare

DAYS = pd.date_range("2020-01-13", periods=3)


def test_a_column_for_each_depth_becomes_sites_and_other_columns_stay(read):
    table = read("date,T_0.5 (°C),T_2 (°C),T_4 (°C),air\n2020-01-13,5,4,3,9\n2020-01-14,6,<1,2,8\n", wide="observed")
    assert table["site"].tolist() == ["0.5", "0.5", "2", "2", "4", "4"]
    assert table["observed"].tolist() == [5, 6, 4, 1, 3, 2]
    assert table["air"].tolist() == [9, 8] * 3
    assert table.attrs["units"] == {"observed": "°C"}
    assert prepare(table, needs=["observed"]).censored.tolist() == [0, 0, 0, -1, 0, 0]


@pytest.mark.parametrize(
    "header", ["Qobs_7,Qsim_7,Qobs_9,Qsim_9", "7 (observed),7,9 (observed),9", "obs_7,mod_7,obs_9,mod_9"]
)
def test_pairs_become_sites_and_are_otherwise_no_drivers_of_each_other(read, header):
    text = f"date,{header}\n2020-01-13,1,2,3,4\n2020-01-14,5,6,9,8\n"
    table = read(text, wide="pairs")
    assert table.drop(columns="time").to_dict("list") == {
        "site": ["7", "7", "9", "9"],
        "observed": [1, 5, 3, 9],
        "simulated": [2, 6, 4, 8],
    }
    observed, simulated, other, _ = header.split(",")
    assert (
        prepare(read(text), observed=observed, simulated=simulated).set_aside[other]
        == "it is observed at another gauge"
    )
    assert prepare(read(text), observed=observed, simulated=simulated, drivers=[other]).roles.drivers == [other]


def test_where_picks_a_quantity_and_its_units_become_one(read):
    text = "date,quantity,value,unit\n2020-01-13,TP,1,mg/L\n2020-01-13,T,9,°C\n"
    text += "2020-01-14,TP,2,mg/L\n2020-01-15,TP,30,ug/L\n"
    table = read(text, where={"quantity": "tp"})
    np.testing.assert_allclose(table["value"], [1, 2, 0.03])
    assert table.attrs["units"] == {"value": "mg/L"}
    with pytest.raises(rl.ResidlensError, match=r"No row has 'TN' in 'quantity'.* 'T', 'TP'"):
        read(text, where="quantity=TN")
    with pytest.raises(rl.ResidlensError, match="Did you mean 'quantity'"):
        rl.join(read(text), where={"quantty": "TP"})


@pytest.mark.parametrize(
    ("rule", "values", "sides"), [("mean", [4, 3], [-1, 0]), ("median", [5, 3], [0, 0]), ("min", [1, 3], [-1, 0])]
)
def test_replicates_are_merged_only_on_request_and_keep_their_bounds(read, rule, values, sides):
    text = "date,observed\n2020-01-13,<1\n2020-01-13,5\n2020-01-13,6\n2020-01-14,3\n"
    with pytest.raises(rl.ResidlensError, match="--replicates mean"):
        prepare(read(text), needs=["observed"])
    run = prepare(read(text, replicates=rule), needs=["observed"])
    assert (run.observed.tolist(), run.censored.tolist()) == (values, sides)


def test_gauges_are_matched_to_reaches_by_a_mapping_a_table_or_a_file(saved):
    gauges = pd.DataFrame({"time": DAYS.repeat(2), "site": ["007", "012"] * 3, "observed": 1.0})
    model = pd.DataFrame({"time": DAYS.repeat(3), "site": [1, 2, 3] * 3, "simulated": [10.0, 20, 30] * 3})
    with pytest.raises(rl.ResidlensError, match="--match"):
        rl.join(gauges, model)
    for match in ({"007": 3, 12: 1}, ["007=3", "012=1"], saved("reach,gauge\n3,007\n1,012\n")):
        assert rl.join(gauges, model, match=match)["simulated"].tolist() == [30, 10] * 3


def test_moving_profiles_are_interpolated_as_numpy_does_and_never_below_their_bottom():
    random = np.random.default_rng(0)
    levels, values = 0.3 + np.cumsum(random.uniform(0.5, 2, (3, 8)), axis=1) - 0.7, random.normal(size=(3, 8))
    levels[:, 0] = 0.1
    model = pd.DataFrame({"time": DAYS.repeat(8), "depth": levels.ravel(), "simulated": values.ravel()})
    depths = [0, 2.5, 4, 50]
    observed = pd.DataFrame({"time": DAYS.repeat(4), "depth": depths * 3, "observed": 1.0})
    wanted = [np.interp(depths, *profile, right=np.nan) for profile in zip(levels, values, strict=True)]
    joined = rl.join(observed, model.sample(frac=1, random_state=0), site="depth")
    np.testing.assert_allclose(joined["simulated"], np.ravel(wanted))


@pytest.mark.parametrize(("name", "first"), [("time", 26_281), ("date", 18_262), ("time", 43_831)])
def test_numbers_that_may_be_steps_or_either_kind_of_date_are_a_question(read, name, first):
    text = f"{name},Q\n" + "".join(f"{first + n},{n}\n" for n in range(5))
    with pytest.raises(rl.ResidlensError, match=r"--time-numbers serial.*--origin 1970-01-01.*--time-numbers steps"):
        read(text)
    assert read(text, time_numbers="steps")["time"][0] == first
    assert read(text, origin="1970-01-01")["time"][0] == pd.Timestamp(first, unit="D")
    assert read(text, origin="6 hours since 1970-01-01")["time"][0] == pd.Timestamp(6 * first, unit="h")
