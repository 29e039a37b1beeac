import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from bench_compare import correlated_sites, table_of


@pytest.fixture
def table():
    """Site 0 has its cold afternoons mended, site 1 gains a bias at night, and site 2 is untouched."""
    noise, hour = 0.2 * correlated_sites(np.random.default_rng(0), 3, 960, 0.7), np.arange(960) % 24
    afternoon, night = (hour >= 12) & (hour < 17), (hour >= 21) | (hour < 6)
    return table_of(noise - np.outer([3, 0, 0], afternoon), noise + np.outer([0, 1, 0], night))


def regimes_of(table):
    regime = 1 + table["time"].dt.hour.between(12, 16)
    rows = table[["time", "site"]].assign(regime=regime)
    return SimpleNamespace(rows=rows, clusters=regime, regimes=pd.DataFrame({"when": ["else", "afternoon"]}, [1, 2]))


def test_each_site_and_period_gets_its_own_verdict(table):
    result = rl.compare(table, periods={"afternoon": "12:00-17:00", "night": "21:00 to 06:00", "winter": "Dec-Feb"})
    assert result.improved is True
    assert list(result.sites["verdict"]) == ["better", "worse", "unchanged"]
    assert list(result.periods["verdict"]) == ["better", "worse", "unclear"]
    night = table.set_index("time").between_time("21:00", "06:00", inclusive="left")
    assert result.periods.loc["night", "rmse_after"] == pytest.approx(rl.metrics.rmse(night.observed, night.revised))
    assert "Period 'winter' holds no row" in str(result)


@pytest.mark.parametrize(
    ("period", "hours"),
    [
        ("21:00-06:00", 360),
        (("21:00", "06:00"), 360),
        ([(21.0, 6.0)], 360),
        ("0-24", 960),
        ("Jun", 720),
        ("july to June", 960),
        ("2020-06-02", 24),
        ("2020-06-02 to 2020-06-04", 72),
        ({"storm": ("2020-06-02 06:00", "2020-06-02 08:00")}, 3),
        (("2020-06-02", "2020-06-04"), 72),
        ("2020-06-02/2020-06-04", 72),
        (("May", "Jun"), 720),
        ("20.5-6", 360),
        ("flag", 40),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_periods_follow_the_tables_own_clock(table, period, hours, zone):
    table = table.assign(time=table["time"].dt.tz_localize(zone), flag=table["time"].dt.hour == 3)
    assert list(rl.compare(table[table["site"] == 0], periods=period).periods["rows"]) == [hours]


@pytest.mark.parametrize(
    "period",
    [
        "night",
        "25:00-03:00",
        "06:00",
        "2020-06-04 to 2020-06-02",
        "revised",
        "1-2-3",
        "21.30-06.00",
        "0600-1800",
        "2020-06-02 to 06/07/2020",
        "2020-06-02T00:00Z to 2020-06-03T00:00Z",
    ],
)
def test_a_period_that_cannot_be_read_is_named(table, period):
    with pytest.raises(rl.ResidlensError, match=f"Cannot use the period '{period}'"):
        rl.compare(table, periods=period)


def test_step_numbers_take_periods_of_steps(table):
    table["time"] = np.tile(np.arange(960), 3)
    assert list(rl.compare(table, periods="10 to 19").periods["rows"]) == [30]
    with pytest.raises(rl.ResidlensError, match="step numbers"):
        rl.compare(table, periods="21:00-06:00")


def test_hard_rows_that_one_simulation_lacks_count_for_neither(table):
    table["revised"] = table["simulated"].where((table["simulated"] - table["observed"]).abs() < 1)
    result = rl.compare(table)
    assert result.verdict == "unchanged"
    assert result.left_out == {"no value in 'revised'": 200}
    assert result.scores["before"].equals(result.scores["after"])
    assert list(result.rows.index) == list(table.dropna().index)


def test_regimes_are_matched_by_site_and_time(table):
    diagnosis = regimes_of(table[table["site"] < 2])
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    result = rl.compare(shuffled, diagnosis=diagnosis)
    assert list(result.regimes["rows"]) == [1520, 400]
    assert list(result.regimes["verdict"]) == ["worse", "better"]
    assert result.notes[-1].startswith("960 of 2,880 rows are in no regime")
    assert "labels" not in result.notes[-1]
    pd.testing.assert_frame_equal(result.regimes, rl.compare(table, diagnosis=diagnosis).regimes)


def test_sites_that_are_labelled_otherwise_in_the_diagnosis_are_named(table):
    moved = table.assign(site=table["site"].replace(1, 1.04))
    assert "has no site '1.04', and the table has no '1'" in rl.compare(moved, diagnosis=regimes_of(table)).notes[-1]


def test_the_diagnosis_of_another_record_is_refused(table):
    diagnosis = regimes_of(table)
    with pytest.raises(rl.ResidlensError, match="No row has a site and time"):
        rl.compare(table.assign(time=table["time"] + pd.Timedelta(days=99)), diagnosis=diagnosis)
    with pytest.raises(rl.ResidlensError, match="zone"):
        rl.compare(table.assign(time=table["time"].dt.tz_localize("UTC")), diagnosis=diagnosis)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "revisd"}, "after="),
        ({"after": "observed"}, "two roles"),
        ({"level": 95}, "level"),
        ({"diagnosis": 1}, "diagnose"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.compare(table, **options)


def test_the_series_plot_shows_the_site_that_held_most_error(table):
    result = rl.compare(table.sample(frac=1, random_state=0))
    for site, options in ((0, {}), (1, {"site": 1.0})):
        drawn = [line.get_ydata() for line in result.plot(**options).lines]
        np.testing.assert_array_equal(drawn, table.loc[table["site"] == site, ["observed", "simulated", "revised"]].T)
    labels = [text.get_text() for text in result.plot("change").get_yticklabels()]
    assert labels[:5] == ["Overall", "Low values", "Middle values", "High values", "Site 0"]


@pytest.mark.parametrize("before", [np.ones(1), np.zeros(50)])
def test_the_report_survives_unbounded_changes(before, tmp_path):
    result = rl.compare(table_of(before, before + 1), periods="Dec")
    assert "Did the change help?" in result.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_line_gives_the_same_result(table, cli, tmp_path):
    table.rename(columns={"revised": "<new>"}).to_csv(tmp_path / "run.csv", index=False)
    status, out, _ = cli(
        "compare", tmp_path / "run.csv", "--after", "<new>", "--period", "night=21:00-06:00", "-o", tmp_path
    )
    assert status == 0
    assert "Period 'night': worse" in out
    assert json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))["improved"] is True
    assert "<new>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    expected = rl.compare(table, periods={"night": "21:00-06:00"}).periods
    pd.testing.assert_frame_equal(rl.load(tmp_path / "result.rlens").periods, expected)


@pytest.mark.parametrize(
    "period",
    [
        "2020-06-01T00:00Z to 2020-06-01T12:00Z",
        (pd.Timestamp("2020-05-31 19:00-05:00"), pd.Timestamp("2020-06-01 12:00Z")),
    ],
)
def test_a_period_with_a_zone_is_moved_to_the_tables_clock(table, period):
    table = table[table["site"] == 0].assign(time=table["time"].dt.tz_localize("America/Denver"))
    assert list(rl.compare(table, periods=period).periods["rows"]) == [7]  # 00:00 to 06:00 in Denver


def test_a_list_of_two_months_is_two_periods(table):
    assert list(rl.compare(table, periods=["Jun", "Jul"]).periods["rows"]) == [2160, 720]


def test_daily_values_have_no_night():
    daily = table_of(np.ones(400), np.zeros(400), "D")
    with pytest.raises(rl.ResidlensError, match="one value a day"):
        rl.compare(daily.assign(time=daily["time"].dt.tz_localize("UTC").dt.tz_convert("CET")), periods="21:00-06:00")


def test_loose_flags_are_sent_to_the_table(table):
    for flags in (table["site"] == 0, list(table["site"] == 0), {"first": (table["site"] == 0).to_numpy()}):
        with pytest.raises(rl.ResidlensError, match="must be a column of the table"):
            rl.compare(table, periods=flags)


def test_the_error_in_rows_that_the_other_simulation_lacks_is_stated():
    before = np.where(np.arange(100) < 10, 3.0, 1.0)
    result = rl.compare(table_of(before, np.where(before > 1, np.nan, 0.9)))
    assert "where 'revised' has no value. Those hold 50% of the squared error of 'simulated'" in result.notes[0]
    assert not rl.compare(table_of(before, np.where(np.arange(100) == 50, np.nan, 0.9))).notes


def test_many_regimes_are_tallied_in_one_finding():
    noise = np.random.default_rng(0).normal(size=500)
    result = rl.compare(pd.DataFrame({"time": range(500), "observed": noise, "simulated": 2, "revised": 0}))
    regimes = pd.concat([result.overall] * 7).set_axis(range(1, 8)).assign(when="", verdict=["better"] * 6 + ["worse"])
    assert "Of 7 regimes: 6 better (1, 2, 3, 4, 5 and 6); 1 worse (7)." in replace(result, regimes=regimes).findings()
    assert len(replace(result, regimes=regimes[:6]).findings()) == len(result.findings()) + 6
