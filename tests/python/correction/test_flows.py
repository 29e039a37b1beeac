"""Flows: volume, spread and peaks; clocks in disguise; transforms; suspect observations; and many sites."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.signal import lfilter

import residlens as rl
from bench_correct import by_site, catchments, read_run, skill, split, trusted, with_clocks
from residlens.correction.blend import _simplex_weights
from timing import data_folder

VALUES = ["corrected", "lower", "upper"]


def river(seed=0, years=8, factor=1.2, rain_error=0.3):
    """A generated river, whose model is ``factor`` too high and is given noisy rain."""
    rng, days = np.random.default_rng(seed), 365 * years
    rain = rng.exponential(6, days) * (rng.random(days) < 0.3) * (1.2 + np.sin(np.arange(days) / 58.13))
    given = rain * rng.lognormal(-(rain_error**2) / 2, rain_error, days)
    observed, simulated = (0.1 + lfilter([0.3], [1, -0.7], one) for one in (rain, given))
    columns = {"observed": observed * rng.lognormal(0, 0.05, days), "simulated": factor * simulated, "rain": given}
    return pd.DataFrame({"time": pd.date_range("1990-01-01", periods=days), **columns})


def test_the_weights_are_the_best_that_sum_to_one():
    errors = np.random.default_rng(0).normal(size=(200, 5)) @ np.random.default_rng(1).uniform(size=(5, 5))
    whole = {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(
        lambda w: np.mean((errors @ w) ** 2), np.full(5, 0.2), bounds=[(0, 1)] * 5, constraints=whole, tol=1e-12
    )
    np.testing.assert_allclose(_simplex_weights(errors), best.x, atol=1e-4)


def test_growing_drivers_leave_the_later_volume_as_it_is_without_them():
    run = river(years=12, factor=1.11)
    run["observed"] *= 1 - 0.1 * (run["time"].dt.year == 1996)  # the last training year is an odd one
    (earlier, later), (plain, _) = split(with_clocks(run), 7 / 12), split(run, 7 / 12)
    result = rl.correct(earlier)
    found = result.predict(later)
    bias, without = (
        rl.metrics.pbias(later["observed"], one["corrected"]) for one in (found, rl.correct(plain).predict(later))
    )
    assert abs(bias) < 5 and abs(bias - without) < 3
    assert {"population", "storage", "water_use"} <= set(result.set_aside) and "rain" not in result.set_aside
    assert found["out_of_range_columns"].iloc[-1].startswith("population, storage, water_use")
    assert skill(later, found)["coverage"] < 0.97  # Nor do they widen the intervals.


def test_spread_and_peaks_are_kept_where_least_squares_would_clip_them():
    def scores(seed, shrink):
        earlier, later = split(river(seed, years=14, factor=1.05, rain_error=0.5), 0.5)
        found = rl.correct(earlier, learner="ridge", shrink=shrink).predict(later)["corrected"]
        return rl.metrics.scores(later["observed"], found, time=later["time"])

    # A few floods decide one river's spread, so five are pooled.
    kept, clipped = (pd.DataFrame([scores(seed, shrink) for seed in range(5)]).mean() for shrink in (True, False))
    assert clipped["kge_alpha"] < 0.92 < kept["kge_alpha"] < 1.08
    assert abs(kept["peak_bias"]) < 10 and abs(kept["pbias"]) < 3


def test_a_plain_bias_is_not_left_to_a_learner_that_does_worse(generate):
    run = generate(900)
    run["observed"] = run["simulated"] - 1 + np.random.default_rng(0).normal(0, 1, 900)
    result = rl.correct(run, learner="extra_trees")
    rmse = result.scores["rmse"]
    assert rmse["corrected"] < 1.01 * rmse["bias removal"] < 1.01 * rmse["extra_trees"]
    assert result.weights["extra_trees"] < 0.3


def test_a_late_model_is_mended_by_the_symptoms_alone():
    run = river(factor=1, rain_error=0).drop(columns="rain")
    run["observed"] = lfilter([0.2], [1, -0.8], run["observed"])
    run["simulated"] = 1.2 * (0.6 * run["observed"] + 0.4 * run["observed"].shift(1).bfill())
    ratios = rl.correct(run).scores["ratio"]
    assert ratios["symptoms"] < 0.75 * ratios["scaling"] < 0.75 * ratios["bias removal"]


def test_intervals_hold_in_floods_in_low_flows_and_in_each_season():
    rivers = [split(river(seed, years=16), 0.5) for seed in range(3)]
    found = pd.DataFrame([skill(later, rl.correct(earlier).predict(later)) for earlier, later in rivers]).mean()
    assert 0.85 < found["coverage"] < 0.95
    assert min(found["high"], found["low"], found["season"]) > 0.8


def test_floods_do_not_pay_for_a_gain_in_dry_years(data):
    prairie = pd.read_parquet(data / "many/sacsma_three.parquet").query("site == '05120500'")
    earlier, later = split(prairie, 0.55, 0.15)
    assert skill(later, rl.correct(earlier).predict(later))["ratio"] < 1.05


def test_intervals_hold_at_a_dry_gauge(data):
    earlier, later = split(catchments("sacsma_three").query("site == '06409000'"))
    assert 0.85 <= skill(later, rl.correct(earlier).predict(later))["coverage"] <= 0.95


@pytest.mark.parametrize("transform", ["log", "sqrt"])
def test_a_transform_mends_low_flows_and_allows_zeros(transform, tmp_path):
    run = river(years=4, factor=1, rain_error=0.1)
    run["observed"] = (run["observed"] - 0.15).clip(lower=0)
    earlier, later = split(run)
    result = rl.load(rl.correct(earlier, transform=transform).save(tmp_path / "saved"))
    found = result.predict(later)
    assert (
        rl.metrics.log_nse(later["observed"], found["corrected"]) > 0.98 > result.scores.loc["uncorrected", "log_nse"]
    )
    assert found["lower"].min() == 0 and skill(later, found)["coverage"] > 0.83
    with pytest.raises(rl.ResidlensError, match="negative"):
        rl.correct(earlier.assign(observed=earlier["observed"] - 1), transform=transform)


def test_a_stuck_gauge_steers_nothing():
    run = river(years=4)
    stuck, blank = (
        run.assign(observed=run["observed"].mask(run.index.isin(range(500, 900)), one)) for one in (1.27, np.nan)
    )
    result = rl.correct(stuck)
    assert_frame_equal(result.predict(run), rl.correct(blank).predict(run))
    assert "flat line at 1.27" in " ".join(result.findings())


@pytest.fixture(scope="module")
def region():
    """Generated: 21 rivers of unlike sizes, whose models are the more too high the more arid they are."""
    rng = np.random.default_rng(0)
    attributes = pd.DataFrame({"site": [f"s{n}" for n in range(21)], "aridity": rng.uniform(size=21)})
    attributes["name"] = attributes["site"] + " at the bridge"
    rivers = [river(n, 2, 1.1 + dry, 0.15).assign(site=site) for n, (site, dry, _) in enumerate(attributes.to_numpy())]
    for one, size in zip(rivers, rng.lognormal(0, 2, 21), strict=True):
        one[["observed", "simulated"]] *= size
    table, new = pd.concat(rivers, ignore_index=True), [f"s{n}" for n in (3, 6, 9, *range(14, 21))]
    gauged = table[~table["site"].isin(new)]
    return gauged, table[table["site"].isin(new)], attributes, rl.correct(gauged, attributes=attributes)


def test_a_sites_units_change_nothing_else(region):
    gauged, _, attributes, result = region
    factor = np.where(gauged["site"] == "s1", 1024.0, 1.0)
    scaled = gauged.assign(observed=gauged["observed"] * factor, simulated=gauged["simulated"] * factor)
    again = rl.correct(scaled, attributes=attributes)
    np.testing.assert_allclose(
        again.predict(scaled)[VALUES] / factor[:, None], result.predict(gauged)[VALUES], rtol=1e-6
    )
    np.testing.assert_allclose(again.scores[["ratio", "nse", "kge"]], result.scores[["ratio", "nse", "kge"]], rtol=1e-6)
    assert result.scores.loc["corrected", "kge"] == result.site_scores.query("method == 'corrected'")["kge"].median()


def test_ungauged_sites_are_corrected_by_their_attributes(region, tmp_path):
    gauged, new, _, result = region
    found = rl.load(result.save(tmp_path / "saved")).predict(new.drop(columns="observed"))
    scores, blind = by_site(new, found), by_site(new, rl.correct(gauged).predict(new))
    assert found["new_site"].all() and result.set_aside == {"name": "it is free text"}
    assert scores["ratio"].max() < 0.9 and scores["ratio"].mean() < 0.9 * blind["ratio"].mean()
    assert 0.85 < scores["coverage"].mean() < 0.95
    assert found["short_history"][new["time"] < "1990-12-01"].all()
    assert result.ungauged_sites["site"].nunique() == 11 and result.ungauged_scores.loc["corrected", "ratio"] < 0.6
    assert len(result.plot("ungauged").lines[1].get_xdata()) == 11


def test_a_site_needs_only_its_own_earlier_rows(region):
    gauged, new, _, result = region
    table = pd.concat([gauged, new])
    whole = result.predict(table)
    for rows in (table.query("site == 's1'"), new.query("site == 's6'")[:300]):
        assert_frame_equal(result.predict(rows), whole.loc[rows.index], check_exact=True)


def test_attributes_may_come_later_and_faults_in_them_are_named(region):
    gauged, new, attributes, result = region
    rows = new.query("site == 's3'")
    renamed, late = rows.assign(site="other"), attributes.replace("s3", "other")
    assert result.predict(renamed)["missing_input"].all()
    assert_frame_equal(result.predict(renamed, attributes=late), result.predict(rows))
    for faulty, message in [
        (attributes.drop(columns="site"), "no column 'site'"),
        (pd.concat([attributes, attributes]), "more than one row for site 's0'"),
        (attributes.assign(site=range(21)), "Write the labels alike"),
        (attributes.assign(rain=1.0), "both the table and the attributes"),
    ]:
        with pytest.raises(rl.ResidlensError, match=message):
            rl.correct(gauged, attributes=faulty)


def test_unseen_british_catchments_come_to_no_harm(data):
    earlier, later = split(trusted(catchments()))
    new, attributes = earlier["site"].unique()[::2], pd.read_csv(data_folder() / "many/gb_attributes.csv")
    result, later = (
        rl.correct(earlier[~earlier["site"].isin(new)], attributes=attributes),
        later[later["site"].isin(new)],
    )
    found = result.predict(later)
    scores = by_site(later, found)
    assert scores["ratio"].max() < 1.03 and scores["kge"].median() >= scores["kge_before"].median() - 0.005
    assert 0.85 <= scores["coverage"].mean() <= 0.95
    assert (
        found.eval("upper - lower").groupby(later["site"]).mean() / later.groupby("site")["observed"].mean()
    ).max() < 2


def test_one_driver_is_found_among_very_many():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 61))).add_prefix("x").rename(columns={"x0": "simulated"})
    table = table.assign(time=range(800), observed=table["simulated"] - table["x40"].abs() + rng.normal(0, 0.1, 800))
    result = rl.correct(table)
    assert len(result.design.features) == 200
    assert result.scores.loc["corrected", "ratio"] < 0.5 * result.scores.loc["bias removal", "ratio"]


def test_a_real_rivers_kge_is_not_traded_for_its_nse(data):
    earlier, later = split(read_run("sacsma_camels"), 0.4, 0.3)
    found = skill(later, rl.correct(earlier).predict(later))
    assert found["ratio"] < 0.85 and found["kge"] > found["kge_before"]
