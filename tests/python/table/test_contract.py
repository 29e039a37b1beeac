import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.contract import conform, prepare


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 3)), columns=["observed", "simulated", "air"])
    return frame.assign(time=np.tile(pd.date_range("2020", periods=20), 2), site=np.repeat([10, 2], 20))


def test_rows_are_sorted_by_site_and_time_and_come_back_as_given(table):
    shuffled = table.sample(frac=1, random_state=1).rename(index="r{}".format, columns=str.upper)
    run = prepare(shuffled)
    assert list(run.sites.categories) == ["2", "10"]
    assert run.times[:20].is_monotonic_increasing
    back = run.labelled(pd.DataFrame({"residual": run.residual}))["residual"]
    pd.testing.assert_series_equal(back, shuffled["SIMULATED"] - shuffled["OBSERVED"], check_names=False)


def test_times_may_be_an_index_text_periods_or_steps(table):
    text = table["time"].dt.strftime("%d.%m.%Y")
    for other in (table.set_index("time"), *(table.assign(time=t) for t in (text, text.astype("category")))):
        assert prepare(other).times.tolist() == prepare(table).times.tolist()
    assert prepare(table.assign(time=table["time"].dt.to_period("D"))).roles.step == 86_400
    assert not prepare(table.assign(time=range(40))).roles.dated


def test_a_repeated_time_is_shown_and_suggests_a_site(table):
    with pytest.raises(rl.ResidlensError, match=r"2020-01-01 00:00:00 is repeated, in rows 0 and 20.*site="):
        prepare(table.rename(columns={"site": "depth"}))


def test_rows_left_out_are_counted_and_those_without_values_keep_their_drivers(table):
    table = table.astype({"site": object})
    table.loc[0, "time"], table.loc[1, "site"] = pd.NaT, " "
    table.loc[2:3, "observed"], table.loc[3:4, "simulated"] = [-9999, np.inf], np.nan
    run = prepare(table)
    assert run.left_out == {"no time": 1, "no site": 1, "no observation": 2, "no simulated value": 1}
    assert (len(run.drivers), len(run.paired), len(run.notes)) == (38, 35, 2)


def test_columns_that_cannot_be_drivers_are_set_aside_with_the_reason(table):
    run = prepare(
        table.assign(
            empty=np.nan,
            constant=0.7,
            remark=[f"note {n}" for n in range(40)],
            record=range(500, 540),
            fahrenheit=table["observed"] * 1.8 + 32,
            error=table["observed"] - table["simulated"],
            logged=table["time"],
            sky=["clear", "grey"] * 20,
            basin=["01013500", "01022500"] * 20,
            wind=[*map(str, np.linspace(0, 1, 39)), "NA"],
        )
    )
    assert run.roles.drivers == ["air", "sky", "basin", "wind"]
    assert list(run.roles.levels) == ["sky", "basin"]
    assert run.set_aside == {
        "empty": "it is empty",
        "constant": "it is constant",
        "remark": "it is free text",
        "record": "it counts rows",
        "fahrenheit": "it is a copy of the observations",
        "error": "it is a copy of the residual",
        "logged": "it holds times",
    }


def test_a_rounded_copy_of_the_observations_is_caught(table):
    assert prepare(table.assign(copy=table["observed"].round(1))).set_aside == {
        "copy": "it is a copy of the observations"
    }


def test_similar_names_are_separate_drivers(table):
    names = ["temp", "temp_max", "temp (°C)"]
    assert prepare(table.assign(**dict.fromkeys(names, table["air"])), drivers=names).roles.drivers == names


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"observed": "obsreved"}, "Did you mean 'observed'"),
        (lambda t: t.rename(columns={"observed": "Q (m3/s)"}), {"observed": "Q"}, r"Did you mean 'Q \(m3/s\)'"),
        (lambda t: t, {"drivers": "observed"}, "it holds the observations"),
        (lambda t: t, {"simulated": "observed"}, "two roles"),
        (lambda t: t.assign(observed=np.nan), {}, "'observed' has no values"),
        (lambda t: t.assign(air=[*range(39), "calm"]), {}, "row 39 has 'calm'"),
        (lambda t: t.assign(time="soon"), {}, "'soon' in row 0 is not a date"),
        (lambda t: t.iloc[:0], {}, "0 rows"),
        (lambda t: t.to_numpy(), {}, "Expected a data frame"),
        (lambda t: t.rename(columns={"air": "site"}), {}, "More than one column is named 'site'"),
        (lambda t: t.join(pd.DataFrame(np.ones((40, 200)))), {}, "201 drivers; the limit is 200"),
    ],
)
def test_a_table_outside_the_contract_gets_the_cause(table, change, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        prepare(change(table), **options)


def test_new_rows_are_matched_by_name_and_label(table):
    table["sky"] = ["clear", "grey"] * 20
    roles = prepare(table).roles
    new = table.drop(columns="observed").iloc[:3, ::-1].assign(sky=["grey", "fog", "clear"], site=10.0, extra=1)
    run = conform(new.rename(columns=str.title), roles)
    assert run.drivers["sky"].cat.codes.tolist() == [1, -1, 0]
    assert run.drivers["air"].tolist() == table["air"][:3].tolist()
    assert list(run.sites.categories) == ["10"]
    with pytest.raises(rl.ResidlensError, match="lacks 'air'"):
        conform(new.drop(columns="air"), roles)


def test_new_rows_take_the_hours_of_the_zone_that_was_trained_on(table):
    local = table.assign(time=table["time"].dt.tz_localize("Asia/Tokyo"))
    run = conform(local.assign(time=local["time"].dt.tz_convert("UTC")), prepare(local).roles)
    assert set(run.times.hour) == {0}
