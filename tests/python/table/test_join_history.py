"""A join keeps the drivers' history between the observations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl
from residlens.table.contract import prepare
from residlens.table.join import history

AXES = {
    "days": pd.date_range("2020-03-01", periods=90),
    "days over a clock change": pd.date_range("2020-03-01", periods=90, tz="Europe/Berlin"),
    "hours over a clock change": pd.date_range("2020-03-27 01:00", periods=90, freq="h", tz="Europe/Berlin"),
    "steps": pd.RangeIndex(90),
}


def tidy(times):
    values = np.random.default_rng(0).random((len(times), 3))
    return pd.DataFrame(values, columns=["observed", "simulated", "rain"]).assign(time=times)


@pytest.mark.parametrize("axis", AXES)
@given(st.sets(st.integers(0, 9), max_size=3))
def test_sparse_observations_join_to_the_table_that_they_came_from(axis, skipped):
    whole = tidy(AXES[axis])
    seen = [3, 30, 58, 89, *(40 + n * n // 2 for n in skipped if n > 6 and "hours" not in axis)]
    whole["observed"] = whole["observed"].where(whole.index.isin(seen))
    joined = rl.join(whole[["time", "observed"]].dropna()[::-1], whole.drop(columns="observed"))
    pd.testing.assert_frame_equal(joined[whole.columns], whole)
    assert "to keep the drivers' history" in joined.attrs["notes"][-1]


@pytest.mark.parametrize("step", ["15min", "D", "MS", "ME"])
def test_a_gap_in_regular_observations_is_bridged_and_their_ends_are_kept(step):
    whole = tidy(pd.date_range("2020-01-01", periods=20, freq=step))
    joined = rl.join(whole[["time", "observed"]][2:18].drop(index=[5, 6, 7]), whole.drop(columns="observed"))
    whole.loc[5:7, "observed"] = np.nan
    pd.testing.assert_frame_equal(joined[whole.columns], whole[2:18].reset_index(drop=True))


def test_added_rows_have_their_site_and_make_no_new_drivers():
    whole = tidy(AXES["days"])
    visits = pd.concat([whole[["time", "observed"]][start::7].assign(site=site) for start, site in enumerate("ab")])
    visits = visits.assign(agency="X", record=range(len(visits)), flag=["A", "E"] * 13)
    visits.iloc[0, 0] = pd.NaT
    joined = rl.join(visits, whole.drop(columns="observed"))
    assert joined["site"].value_counts().to_dict() == {"a": 86, "b": 86}
    assert joined["flag"].count() == joined["observed"].count() == 26
    run = prepare(joined)
    assert run.roles.step == 86_400
    assert run.set_aside == {"agency": "it is constant", "record": "it counts rows"}


def test_samples_at_any_hour_get_one_row_for_each_day_of_a_daily_model():
    times = ["2020-03-03 22:00", "2020-03-09 08:00", "2020-03-20 23:00"]
    whole = tidy(AXES["days"]).drop(columns="observed")
    joined = rl.join(pd.DataFrame({"time": times, "observed": 1.0}), whole)
    assert joined["rain"].tolist() == whole["rain"][:20].tolist()


def test_past_the_limit_the_steps_nearest_before_each_observation_are_kept(monkeypatch):
    monkeypatch.setattr(history, "_MOST_ADDED", 4)
    whole = tidy(AXES["days"])
    joined = rl.join(whole[["time", "observed"]].loc[[10, 20]], whole.drop(columns="observed"))
    assert joined["time"].dt.day.tolist() == [9, 10, 11, 19, 20, 21]


def test_a_delayed_error_is_found_from_weekly_samples():
    whole = tidy(pd.date_range("2015-01-01", periods=1000))
    whole["simulated"] = whole["observed"] + whole["rain"].shift(2)
    found = rl.diagnose(rl.join(whole[["time", "observed"]][5::7], whole.drop(columns="observed")), trials=2)
    assert found.structured and found.skill > 0.5


@pytest.mark.parametrize(
    ("header", "stamp"), [("time", "2020-01-{} 24:00:00"), ("date,hour", "2020-01-{},2400"), ("date", "202001{}24")]
)
def test_a_daily_value_stamped_2400_meets_the_day_that_it_ends(saved, header, stamp):
    model = saved(f"{header},simulated\n" + "".join(f"{stamp.format(day)},{day}\n" for day in (13, 14, 15)))
    gauge = pd.DataFrame({"time": pd.date_range("2020-01-13", periods=3), "observed": 1})
    assert rl.join(gauge, model)["simulated"].tolist() == [13, 14, 15]
    assert rl.read_table(model)["time"].dt.day.tolist() == [14, 15, 16]


def test_repeated_times_name_the_column_that_tells_them_apart():
    both = pd.concat([tidy(AXES["days"]).assign(PARAM=n, rain=lambda t, n=n: t["rain"] + n) for n in (1, 2)])
    with pytest.raises(rl.ResidlensError, match="They differ in 'PARAM'"):
        prepare(both)
