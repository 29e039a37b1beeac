import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import residlens as rl
from bench_compare import ar1, correlated_sites
from bench_scores import flows, non_detects, scored
from residlens.stats.autocorrelation import effective_size
from residlens.stats.margin import mean_margins
from residlens.stats.scoring import score_run
from residlens.table.contract import prepare


@pytest.fixture(scope="module")
def rivers():
    return flows(np.random.default_rng(0), 3, 3)


def test_unequal_rivers_get_medians_of_their_own_scores(rivers):
    found = scored(rivers)
    own = pd.DataFrame([rl.metrics.scores(r.observed, r.simulated, time=r.time) for _, r in rivers.groupby("site")])
    np.testing.assert_allclose(found.site_scores[own.columns], own, rtol=1e-9)
    np.testing.assert_allclose(found.scores, own.median(), rtol=1e-9)
    np.testing.assert_allclose(found.spread["min"], own.min(), rtol=1e-9)
    assert found.site_scores["rows"].tolist() == [1096] * 3
    assert {"peak_bias", "log_nse"} <= set(found.suited)


def test_loggers_that_share_a_scale_pool_their_errors_but_not_their_skill():
    noise = np.random.default_rng(0).normal(size=(2, 600))
    site = np.arange(600) // 200
    table = pd.DataFrame({"time": np.arange(600) % 200, "site": site, "observed": 10 + 5 * site + noise[0]})
    found = scored(table.assign(simulated=table["observed"] + (1 + site) * noise[1]))
    assert found.scores["rmse"] == pytest.approx(np.sqrt(np.mean(((1 + site) * noise[1]) ** 2)))
    assert found.scores["nse"] == found.site_scores["nse"].median() < 0
    assert "pbias" not in found.suited


def test_a_sites_units_change_no_skill_score_or_interval(rivers):
    factor = np.where(rivers["site"] == 0, 1000, 1)
    one, other = (
        scored(rivers),
        scored(rivers.assign(observed=rivers.observed * factor, simulated=rivers.simulated * factor)),
    )
    np.testing.assert_allclose(one.intervals.loc["nse":], other.intervals.loc["nse":], rtol=1e-6, atol=1e-9)


def test_a_short_record_among_long_ones_has_the_intervals_that_it_would_have_alone(rivers):
    short = rivers[(rivers["site"] > 0) | (rivers["time"] < "1981-07-01")]
    pd.testing.assert_series_equal(
        scored(short).site_scores.loc["0"], scored(short.query("site == 0")).site_scores.loc["0"]
    )


def test_intervals_hold_the_long_run_scores_of_correlated_sites():
    truth = scored(flows(np.random.default_rng(0), 200, 3)).scores[["nse", "kge", "pbias", "peak_bias", "fdc_mid"]]
    found = [scored(flows(np.random.default_rng([1, seed]), 8, 3)).intervals.loc[truth.index] for seed in range(40)]
    assert np.mean([truth.between(one["lower"], one["upper"]) for one in found]) > 0.88
    assert np.median([np.ptp(one.loc["pbias"]) for one in found]) < 15


def test_the_bias_is_covered_with_45_percent_of_samples_undetected():
    draws = [non_detects(np.random.default_rng(seed), "nearly normal") for seed in range(30)]
    bounds, truth = np.array([scored(table).intervals.loc["bias"] for table, _ in draws]), draws[0][1]
    assert np.sum((bounds[:, 0] < truth) & (truth < bounds[:, 1])) >= 26
    assert np.median(np.diff(bounds)) < truth / 2


def test_a_site_with_hardly_any_detects_keeps_a_bias_but_gets_no_interval():
    table = pd.DataFrame({"time": range(40), "observed": ["<1"] * 37 + ["2", "3", "4"], "simulated": 2.0})
    found = scored(table)
    assert found.scores["bias"] == pytest.approx((37 - 3) / 40)
    assert found.intervals.loc["bias"].isna().all()


def test_thresholds_can_differ_by_site(rivers):
    run = prepare(rivers)
    found = score_run(run, threshold={0: 2, 1: 20, 2: 1e9}).site_scores["hit_rate"]
    second = rivers.query("site == 1")
    assert found["1"] == rl.metrics.hit_rate(second.observed, second.simulated, threshold=20)
    assert np.isnan(found["2"])
    for threshold, message in (({0: 1}, "no value for '1'"), ("high", "must be a number")):
        with pytest.raises(rl.ResidlensError, match=message):
            score_run(run, threshold=threshold)


@settings(max_examples=60)
@given(st.integers(1, 80), st.integers(1, 3), st.sampled_from(["h", "6h", "D", "MS"]), st.integers(0, 999))
def test_any_small_or_degenerate_table_gives_intervals_around_its_scores(rows, sites, step, seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 1, 7], (2, rows * sites)) * rng.choice([0, 1, 1, 1], (2, 1)).astype(float)
    times = np.tile(pd.date_range("2000", periods=rows, freq=step), sites)
    table = pd.DataFrame(
        {"time": times, "site": np.arange(sites).repeat(rows), "observed": values[0], "simulated": values[1]}
    )
    found = scored(table.sample(frac=0.9, random_state=seed))
    assert not (found.intervals["lower"] > found.scores).any()
    assert not (found.intervals["upper"] < found.scores).any()


def test_the_mean_of_white_noise_has_nearly_students_interval():
    values = np.random.default_rng(0).normal(size=(3000, 40))
    ratio = mean_margins(values, np.arange(3000), dated=False) / (stats.t.ppf(0.975, 2999) * stats.sem(values))
    assert 1 < np.median(ratio) < 1.15


def test_the_mean_of_correlated_sites_with_memory_is_covered():
    rng = np.random.default_rng(0)
    columns = np.column_stack([correlated_sites(rng, 4, 400, 0.95).ravel() for _ in range(200)])
    margin = mean_margins(columns, np.tile(np.arange(400), 4), dated=False)
    assert 0.92 <= np.mean(np.abs(columns.mean(axis=0)) < margin) <= 0.995


@pytest.mark.parametrize("years", [4, 20])
def test_a_steady_season_adds_no_doubt_to_a_mean(years):
    day = np.arange(round(365.25 * years))
    noise = ar1(np.random.default_rng(0), len(day), 0.5)
    plain, seasonal = mean_margins(
        np.column_stack([noise, noise + 5 * np.sin(2 * np.pi * day / 365.25)]), 86400.0 * day, dated=True
    )
    assert seasonal == pytest.approx(plain, rel=0.15)


def test_the_effective_size_of_an_ar1_series_is_its_closed_form():
    assert effective_size(ar1(np.random.default_rng(0), 200_000, 0.8)) == pytest.approx(200_000 * 0.2 / 1.8, rel=0.1)
