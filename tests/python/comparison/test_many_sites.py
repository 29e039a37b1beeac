import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from bench_compare import rivers
from residlens.comparison.pairing import pair
from residlens.comparison.sums import error_sums

MODELS = ["poor", "good", "fair"]


@pytest.fixture(scope="module")
def table():
    return rivers(np.random.default_rng(0), {"poor": 0.5, "good": 0.1, "fair": [0.03, *[0.25] * 5]})


@pytest.fixture(scope="module")
def ranked(table):
    return rl.compare(table, models=MODELS, periods={"first": "2001"})


def test_a_gain_at_the_large_river_does_not_outweigh_harm_at_five_small_ones(table):
    error = table["fair"] - table["observed"]
    changed = table["observed"] + error * np.where(table["site"] == 0, 0.8, 2)
    result = rl.compare(table.assign(simulated=table["fair"], revised=changed))
    assert result.verdict == "worse"
    assert "worse at 5 of 6 sites, and better at 1" in result.findings()[0]


def test_a_site_made_perfect_does_not_outweigh_them_either(table):
    changed = table["observed"] + (table["poor"] - table["observed"]) * np.where(table["site"] == 3, 0, 1.3)
    assert rl.compare(table.assign(simulated=table["poor"], revised=changed)).verdict == "worse"


def test_the_overall_change_is_the_geometric_mean_of_the_sites(table):
    changed = table["observed"] + (table["poor"] - table["observed"]) * (0.6 + 0.05 * table["site"])
    overall = rl.compare(table.assign(simulated=table["poor"], revised=changed)).overall.iloc[0]
    assert overall["change"] == pytest.approx(np.exp(np.log(0.6 + 0.05 * np.arange(6)).mean()) - 1)
    assert overall["rmse_after"] / overall["rmse_before"] == pytest.approx(1 + overall["change"])


@pytest.mark.parametrize("transform", [None, "log", "sqrt"])
def test_one_sites_units_change_no_verdict(table, transform):
    larger = table.copy()
    larger.loc[larger["site"] == 4, ["observed", *MODELS]] *= 1000
    one, other = (rl.compare(rows, before="fair", after="good", transform=transform) for rows in (table, larger))
    for name in ("overall", "sites", "seasons", "classes"):
        pd.testing.assert_frame_equal(*(getattr(result, name).loc[:, "change":"verdict"] for result in (one, other)))


def test_logarithms_find_a_gain_at_low_flows_that_floods_hide(table):
    river = table.query("site == 0").assign(observed=lambda rows: rows["observed"] * (rows.index > 3))
    low = river["observed"] < river["observed"].quantile(0.3)
    river = river.assign(simulated=np.where(low, 3 * river["good"], river["poor"]))
    river = river.assign(revised=np.where(low, river["good"], river["poor"]))
    plain, logged = rl.compare(river), rl.compare(river, transform="log")
    logs = np.log(river[["observed", "revised"]] + river["observed"].mean() / 100)
    assert logged.overall["rmse_after"].iloc[0] == pytest.approx(rl.metrics.rmse(*logs.T.to_numpy()))
    assert logged.improved
    assert logged.overall["change"].iloc[0] < 2 * plain.overall["change"].iloc[0]
    assert any("To allow for zeros" in finding for finding in logged.findings())


def test_a_stuck_gauge_is_left_out_and_counted(table):
    river = table.query("site == 0")
    stuck = (river.index >= 300) & (river.index < 700)
    river = river.assign(observed=river["observed"].mask(stuck, 150.0), revised=river["fair"].mask(stuck, 150.0))
    result = rl.compare(river, before="fair")
    assert (result.verdict, list(result.left_out.values())) == ("unchanged", [400])


def test_any_simulation_below_a_detection_limit_is_right():
    truth = np.random.default_rng(0).lognormal(size=200)
    table = pd.DataFrame({"time": range(200), "observed": np.where(truth < 1, "<1", truth.astype(str))})
    result = rl.compare(table.assign(simulated=truth, revised=np.where(truth < 1, truth / 2, truth)))
    assert result.verdict == "unchanged"


def test_sums_of_separate_parts_add_up_to_the_whole(table):
    simulations = pair(table, {name: name for name in MODELS}, None)
    rows = simulations.run.paired
    whole = error_sums(simulations, rows)
    first, second, third = (error_sums(simulations, part, whole.times) for part in np.split(rows, [1500, 4000]))
    merged = third + first + second
    for name in [field.name for field in fields(whole)][3:]:
        np.testing.assert_allclose(getattr(merged, name), getattr(whole, name), atol=1e-9)


def test_models_are_ranked_overall_and_at_each_site(ranked):
    assert list(ranked.ranking.index) == ["good", "fair", "poor"]
    assert ranked.ranking["verdict"].tolist() == ["best", "worse", "worse"]
    assert ranked.ranking["best_rank"].tolist() == ranked.ranking["worst_rank"].tolist() == [1, 2, 3]
    assert ranked.winners.loc["site", "best"].tolist() == ["fair", *["good"] * 5]
    assert ranked.findings()[0].startswith("'good' is the best of 3 models")


def test_the_order_in_which_models_are_named_changes_nothing(table, ranked):
    pd.testing.assert_frame_equal(rl.compare(table, models=MODELS[::-1]).ranking, ranked.ranking)


def test_a_model_that_wins_one_season_is_named(table):
    summer = table["time"].dt.month.isin([6, 7, 8])
    result = rl.compare(
        table.assign(summer=table["poor"].mask(summer, table["observed"] * 1.02)), models=["good", "summer"]
    )
    assert any(finding.startswith("'summer' beats 'good' in Jun-Aug") for finding in result.findings())


def test_equal_models_cannot_be_told_apart_and_a_copy_ties():
    table = rivers(np.random.default_rng(1), dict.fromkeys("abc", 0.2), sites=2)
    ranking = rl.compare(table.assign(copy=table["a"]), models=["a", "b", "c", "copy"]).ranking
    assert "worse" not in set(ranking["verdict"])
    assert ranking.loc["a", "rank"] == ranking.loc["copy", "rank"]
    assert (ranking["best_rank"] == 1).all()


def test_an_error_that_all_models_share_is_named(table, ranked):
    wrong = table["observed"] * np.where(table["site"] == 2, 0.5, 1)
    result = rl.compare(table.assign(observed=wrong), models=MODELS)
    assert result.shared.loc["site", "verdict"].tolist() == ["unclear", "unclear", "too high", *["unclear"] * 3]
    assert result.shared.loc[("site", "2"), "pbias"] == pytest.approx(100, abs=10)
    assert any("Every model is too high" in finding and "site 2" in finding for finding in result.findings())
    assert not any("Every model is" in finding for finding in ranked.findings())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "good"}, "two columns or more"),
        ({"models": ["good", "Good"]}, "more than once"),
        ({"models": ["good", "observed"]}, "two roles"),
        ({"models": ["good", "fari"]}, "fair"),
        ({"models": MODELS, "after": "good"}, "not both"),
        ({"models": MODELS, "transform": "ln"}, "log"),
    ],
)
def test_models_that_cannot_be_ranked_are_refused(table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.compare(table, **options)


def test_the_duration_curve_is_each_sites_own(table, ranked):
    observed = ranked.plot("duration", site=5).lines[0]
    wanted = table.query("site == 5")["observed"].quantile(1 - observed.get_xdata() / 100)
    np.testing.assert_allclose(observed.get_ydata(), wanted)
    assert ranked.plot("annual_cycle").lines[0].get_ydata().mean() == pytest.approx(1, abs=0.05)


def test_the_command_line_ranks_and_its_result_opens(table, ranked, cli, tmp_path):
    table.to_parquet(tmp_path / "runs.parquet")
    cli("compare", tmp_path / "runs.parquet", "--models", "poor, good", "--model", "fair", "-o", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/ranking.csv")["model"].tolist() == ["good", "fair", "poor"]
    assert len(pd.read_csv(tmp_path / "out/sites.csv")) == 18
    assert json.loads((tmp_path / "out/summary.json").read_text())["best"] == "good"
    pd.testing.assert_frame_equal(rl.load(tmp_path / "out/result.rlens").sites, ranked.sites)


def test_a_simulation_in_other_units_is_converted(table):
    river = table.query("site == 0").assign(revised=lambda rows: rows["good"] / 1000)
    river.attrs["units"] = {"observed": "mm/d", "good": "mm/d", "revised": "m/d"}
    assert rl.compare(river, before="good").verdict == "unchanged"


def test_a_site_of_one_row_has_little_say(table):
    two = table.query("site < 2")
    stray = two.assign(site=two["site"].mask(two.index == 0, 9))
    one, other = (rl.compare(rows, before="poor", after="good").overall.iloc[0] for rows in (two, stray))
    assert other[["rmse_after", "change"]].tolist() == pytest.approx(one[["rmse_after", "change"]].tolist(), rel=0.02)
