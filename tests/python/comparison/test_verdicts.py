from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import residlens as rl
from bench_compare import (
    afternoon_fix,
    ar1,
    correlated_sites,
    diurnal,
    driver_fix,
    floods,
    ratio_coverage,
    redrawn,
    table_of,
    verdicts,
)
from residlens.stats.ratio import ratio_interval


def results(make, repeats, **options):
    return [rl.compare(make(np.random.default_rng(seed)), **options) for seed in range(repeats)]


def within_sampling_error(misses):
    return sum(misses) <= stats.binom.ppf(0.95, len(misses), 0.05)


@pytest.mark.parametrize(
    "make",
    [
        partial(redrawn, partial(ar1, rows=50, memory=0.95)),
        partial(redrawn, partial(ar1, rows=200, memory=0.99)),
        partial(redrawn, partial(ar1, rows=1000, memory=0.8)),
        partial(redrawn, partial(diurnal, rows=432, memory=0.97)),
        partial(redrawn, partial(diurnal, rows=120, memory=0.995)),
        floods,
    ],
)
def test_redrawn_noise_is_seldom_called_better(make):
    assert within_sampling_error(verdicts(make, 200) == "better")


@pytest.mark.parametrize(
    "make",
    [partial(afternoon_fix, rows=1729, minutes=15, memory=0.9, size=4), partial(driver_fix, rows=1000, memory=0.9)],
)
def test_planted_fixes_are_called_better(make):
    assert sum(verdicts(make, 60) == "better") >= 57


def test_many_correlated_sites_give_no_more_false_verdicts_than_one():
    found = results(partial(redrawn, partial(correlated_sites, sites=10, rows=480, memory=0.9)), 20)
    assert within_sampling_error([result.improved for result in found])
    assert within_sampling_error([(result.sites["verdict"] != "unclear").any() for result in found])


def test_copies_of_a_site_add_no_certainty():
    before, after = (ar1(np.random.default_rng(seed), 600, 0.9) for seed in (0, 1))
    one, many = (rl.compare(table_of(np.tile(before, (n, 1)), np.tile(after, (n, 1)))).overall for n in (1, 9))
    np.testing.assert_allclose(many[["lower", "upper"]], one[["lower", "upper"]])


def test_the_interval_covers_a_known_ratio():
    rng, tick = np.random.default_rng(0), np.arange(800.0)
    pairs = ((ar1(rng, 800, 0.9), 0.7 * ar1(rng, 800, 0.9)) for _ in range(150))
    bounds = [ratio_interval(*errors, tick, dated=False, risk=0.05) for errors in pairs]
    assert within_sampling_error([not lower < 0.7 < upper for lower, upper in bounds])


def test_the_usual_way_to_a_verdict_is_the_benchmarks():
    make = partial(afternoon_fix, rows=432, minutes=60, memory=0.95, size=3)
    found = [rl.compare(make(np.random.default_rng([11, seed]))).verdict for seed in range(8)]
    assert found == list(verdicts(make, 8))
    assert len(set(found)) == 2


@pytest.mark.parametrize("memory", [0.5, 0.97])
def test_the_interval_holds_its_level_on_a_short_record(memory):
    assert 0.86 <= ratio_coverage(memory, 300) <= 0.95


def test_mending_one_outlier_shows_nothing():
    noise = ar1(np.random.default_rng(0), 1000, 0.5)
    result = rl.compare(table_of(noise + 500 * (np.arange(1000) == 400), noise))
    assert result.overall["change"].iloc[0] < -0.9
    assert result.verdict == "unclear"


@pytest.mark.parametrize(
    ("factor", "verdict"), [(0, "better"), (0.5, "better"), (1, "unchanged"), (1 + 1e-13, "unchanged"), (2, "worse")]
)
def test_an_error_scaled_on_every_row_has_a_sure_verdict(factor, verdict):
    noise = ar1(np.random.default_rng(0), 300, 0.9)
    result = rl.compare(table_of(noise, factor * noise))
    assert result.verdict == verdict
    assert result.improved is (verdict == "better")


def test_a_mirrored_error_is_no_gain():
    noise = ar1(np.random.default_rng(0), 300, 0.9)
    assert rl.compare(table_of(noise, -noise)).verdict == "unclear"


@pytest.mark.parametrize("rows", [1, 5])
def test_a_handful_of_times_gives_no_verdict(rows):
    result = rl.compare(table_of(np.ones(rows), np.zeros(rows)))
    assert not result.improved
    assert "too few times" in result.findings()[0]


@given(st.integers(0, 1000), st.integers(6, 400), st.sampled_from([1e-6, 1e6]))
def test_swapping_the_simulations_inverts_the_interval_in_any_unit(seed, rows, scale):
    rng, tick = np.random.default_rng(seed), 3600.0 * np.arange(rows)
    before, after = ar1(rng, rows, 0.5), 0.6 * ar1(rng, rows, 0.5)
    forward = ratio_interval(before, after, tick, dated=True, risk=0.05)
    back = ratio_interval(scale * after, scale * before, tick, dated=True, risk=0.05)
    np.testing.assert_allclose(forward, 1 / np.array(back[::-1]), rtol=1e-6)


def test_a_real_runs_error_falls_when_half_of_its_daily_cycle_is_removed(data):
    table = rl.read_table(data / "runs/hflux_outlet.csv")
    cycle = (table["simulated"] - table["observed"]).groupby(table["time"].dt.hour).transform("mean")
    assert rl.compare(table.assign(revised=table["simulated"] - cycle / 2)).improved


@pytest.mark.parametrize("models", [None, ["simulated", "revised", "other"]])
def test_a_table_with_no_groups_still_holds_numbers(models):
    noise = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"time": range(200), "observed": noise, "simulated": 2, "revised": 0, "other": 1})
    seasons = rl.compare(table, models=models).seasons
    assert seasons.empty
    assert seasons["change"].dtype == float
