import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsRegressor

import residlens as rl
from bench_correct import RUNS, noise_table, read_run, score
from residlens.correction.design import Inputs
from residlens.stats.ratio import ratio_interval
from residlens.table.times import ticks


@pytest.mark.parametrize(("rows", "persistence"), [(100, 0), (100, 0.95), (100, 0.99), (600, 0.95), (600, 0.99)])
def test_pure_noise_comes_to_no_harm(rows, persistence):
    assert max(score(noise_table(rows, persistence, seed))["ratio"] for seed in (100, 101)) <= 1.02


def test_without_shrinkage_the_same_noise_does_harm():
    assert score(noise_table(100, 0.95, 100), shrink=False)["ratio"] > 1.02


@pytest.mark.parametrize("name", RUNS)
def test_short_slices_of_real_runs_come_to_no_harm(data, name):
    paired = read_run(name).dropna(subset=["observed", "simulated"])
    assert max(score(paired.iloc[at : at + 100])["ratio"] for at in (225, 525)) <= 1.02


@pytest.mark.parametrize(
    ("name", "most"), [("hflux_outlet", 0.3), ("topmodel_hourly", 0.5), ("glm_mendota_surface", 0.8)]
)
def test_real_runs_are_improved(data, name, most):
    assert score(read_run(name))["ratio"] < most


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_plain_bias_is_removed_even_from_a_short_record(table, noise):
    run = table[:100].assign(observed=table["simulated"][:100] - 2 + np.random.default_rng(0).normal(0, noise, 100))
    found = rl.correct(run[:72]).predict(run[72:])
    assert (run["simulated"][72:] - found["corrected"]).mean() == pytest.approx(2, abs=0.15)


def test_a_perfect_model_is_left_alone(table):
    perfect = rl.correct(table[:100].assign(observed=table["simulated"]))
    assert (perfect.predict(table)["corrected"] == table["simulated"]).all()
    assert "no error to correct" in str(perfect)


def test_an_error_that_has_ended_is_no_longer_corrected(table):
    mended = table[:600].copy()
    mended.loc[470:, "observed"] = mended["simulated"][470:] + np.random.default_rng(0).normal(0, 0.3, 130)
    result = rl.correct(mended)
    assert result.strength < 0.1
    assert "did harm" in result.findings()[0]


def test_the_later_period_takes_no_part_in_the_trial(fitted, table):
    changed = table[:600].copy()
    changed.loc[fitted.held_out.index, "observed"] -= 30
    columns = ["corrected", "lower", "upper"]
    assert_frame_equal(rl.correct(changed).held_out[columns], fitted.held_out[columns], check_exact=True)


def test_the_ratios_interval_is_the_one_that_compare_uses(fitted):
    rows = fitted.held_out
    before, after = (rows[name].to_numpy() - rows["observed"].to_numpy() for name in ("simulated", "corrected"))
    expected = ratio_interval(before, after, ticks(pd.Index(rows["time"])), dated=True, risk=0.1)
    assert fitted.ratio_interval == pytest.approx(expected)


def test_the_scores_are_those_of_the_held_out_rows(fitted_network, network):
    rows, scores = fitted_network.held_out, fitted_network.scores
    errors = rows["corrected"] - rows["observed"]
    expected = [np.sqrt((errors**2).mean()), errors.abs().mean(), errors.abs().max(), errors.mean()]
    np.testing.assert_allclose(scores.loc["corrected"][:4], expected)
    by_site = fitted_network.site_scores.set_index(["method", "site"])
    np.testing.assert_allclose(
        by_site.loc["corrected"]["mae"], errors.abs().groupby(rows["site"], observed=True).mean()
    )
    assert fitted_network.coverage.loc[0.9, "coverage"] == rows.eval("lower <= observed <= upper").mean()
    earlier = network[network["time"] < rows["time"].min()]
    bias = earlier.eval("simulated - observed").groupby(earlier["site"]).mean()
    plain = rows["simulated"] - rows["site"].astype(str).map(bias)
    assert scores.loc["bias removal", "rmse"] == pytest.approx(rl.metrics.rmse(rows["observed"], plain), rel=0.02)


@pytest.mark.parametrize("factor", [2.0**-17, 2.0**17])
def test_units_do_not_matter(table, factor):
    run = table[:200]
    scaled = run.assign(**{name: factor * run[name] for name in ("observed", "simulated", "rain")})
    found, expected = (rl.correct(one).predict(one).iloc[:, :3] for one in (scaled, run))
    np.testing.assert_allclose(found / factor, expected, rtol=1e-6)


def test_the_number_of_threads_does_not_matter(fitted, table, monkeypatch):
    monkeypatch.setenv("RESIDLENS_THREADS", "1")
    assert_frame_equal(rl.correct(table[:600]).predict(table), fitted.predict(table), check_exact=True)


def test_windows_are_the_papers_statistics(table):
    run = table[:60][["time", "observed", "simulated", "rain"]]
    result = rl.correct(run, memory=0, windows=3, learner="ridge")
    found = Inputs(result.design, result.record).matrices(np.arange(60))[0][:, -4:]
    expected = run["rain"].rolling(3, min_periods=1).agg(["sum", "mean", "min", "max"])
    np.testing.assert_allclose(found - found[0], (expected - expected.iloc[0]) / run["rain"].std(ddof=0), atol=1e-5)


def test_each_learner_asked_for_is_scored_and_the_result_can_be_saved(table, tmp_path):
    names = ["gp", "mlp", "rvm"]
    result = rl.correct(table[:120], learner=names, memory=4, drivers="rain")
    assert list(result.scores.index) == ["uncorrected", "bias removal", "scaling", "symptoms", *names, "corrected"]
    assert result.scores["rmse"][[*names, "corrected"]].max() < result.scores.loc["bias removal", "rmse"]
    assert_frame_equal(rl.load(result.save(tmp_path / "c")).predict(table), result.predict(table), check_exact=True)


def test_an_estimator_with_no_stored_form_predicts_but_is_not_saved(table, tmp_path):
    result = rl.correct(table[:200], learner={"neighbours": KNeighborsRegressor()})
    assert result.predict(table[200:300])["corrected"].notna().all()
    with pytest.raises(rl.ResidlensError, match="'neighbours' cannot be saved"):
        result.save(tmp_path / "c")
    assert not list(tmp_path.iterdir())


def test_the_simulation_alone_is_enough(table):
    run = pd.DataFrame({"time": np.arange(300), "simulated": table["simulated"][:300]})
    run["observed"] = 0.8 * run["simulated"] + np.random.default_rng(0).normal(0, 0.1, 300)
    assert rl.correct(run).scores.loc["corrected", "rmse"] < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lead": -1}, "lead must be"),
        ({"windows": 2.5}, "windows must be"),
        ({"statistics": "mean"}, "go together"),
        ({"windows": 2, "statistics": "median"}, "statistics must be one of"),
        ({"holdout": 0.999}, "leaves only"),
        ({"shrink": "no"}, "True or False"),
        ({"transform": "cube"}, "transform must be one of"),
        ({"horizons": [0]}, "horizons must be"),
        ({"horizons": [1300]}, "Too few rows"),
        ({"attributes": pd.DataFrame({"area": [1]})}, "need a table with sites"),
        ({"learner": []}, "empty"),
        ({"coordinates": "rain"}, "two columns"),
    ],
)
def test_bad_options_are_refused(table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.correct(table, **options)


def test_a_plain_pattern_in_a_short_record_is_corrected(table):
    later = table[120:200]
    corrected = rl.correct(table[:120]).predict(later)["corrected"]
    assert rl.metrics.rmse(later["observed"], corrected) < 0.2 * rl.metrics.rmse(later["observed"], later["simulated"])
