import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import residlens as rl
from residlens.regionalisation.validation import plan
from roughness import PREDICTORS, bent_law, generated_reaches, power_law, with_noise


@pytest.mark.parametrize("trend", [None, False])
def test_held_out_predictions_are_within_8_percent_of_the_law(real, quickly, trend):
    held = np.random.default_rng(1).random(len(real)) < 0.25
    result = quickly(real[~held], predictors=PREDICTORS, trials=8, trend=trend)
    error = (result.predict(real[held]) / power_law(real[held]) - 1).abs().dropna()
    assert len(error) > 250
    assert (error.max() if trend is None else error.mean()) < 0.08
    assert set(result.importance.index[:2]) == {"slope", "arbolatesu"}


def test_trees_learn_what_a_trend_cannot_and_the_stated_error_holds_on_new_reaches(quickly):
    table, new = generated_reaches(700), generated_reaches(3000, seed=1)
    table["n"], truth = with_noise(bent_law(table)), with_noise(bent_law(new), 1)
    boosted, linear = quickly(table, trials=4), quickly(table)
    errors = [rl.metrics.rmse(np.log(truth), np.log(one.predict(new))) for one in (boosted, linear)]
    assert errors[0] < 0.8 * errors[1]
    assert boosted.scores["rmse"]["held out"] == pytest.approx(errors[0], rel=0.1)


def test_leaving_regions_out_matches_scikit_learn(reaches, quickly):
    result, logs = quickly(reaches, log=True), np.log(reaches[[*PREDICTORS, "n"]])
    groups = reaches["reachcode"].str[:2]
    expected = cross_val_predict(LinearRegression(), logs[PREDICTORS], logs["n"], groups=groups, cv=LeaveOneGroupOut())
    assert result.validation == "regions"
    assert np.allclose(result.gauges["held_out"], np.exp(expected))
    assert result.skill == pytest.approx(rl.metrics.nse(logs["n"], expected))


def test_the_default_validation_is_not_fooled_by_a_predictor_that_only_names_the_region(quickly):
    rng, region = np.random.default_rng(0), np.arange(400) % 10
    table = pd.DataFrame(
        {"region": region, "east": region + rng.random(400), "n": region % 2 + rng.normal(0, 0.1, 400)}
    )
    result = quickly(table, trials=2)
    assert quickly(table, trials=2, validation="cv").skill > 0.7 > 0 > result.skill
    assert "no better than a constant" in result.findings()[0]


def test_the_optimism_bootstrap_flatters_a_learner_that_memorises_and_says_so(reaches, quickly):
    noise = reaches.assign(n=np.random.default_rng(0).uniform(1, 2, 320))
    result = quickly(noise, learner=KNeighborsRegressor(1), validation="optimism")
    assert result.scores["skill"]["optimism bootstrap"] > 0 > result.skill
    assert "flatters" in " ".join(result.findings())


@pytest.mark.r
def test_the_optimism_bootstrap_matches_caret_on_the_same_resamples(reaches, quickly):
    from bench_regionalise import optimism_by_caret

    result = quickly(reaches, log=True, validation="optimism")
    assert result.scores["rmse"]["optimism bootstrap"] == pytest.approx(optimism_by_caret(reaches), rel=1e-10)


def test_the_paper_s_preset_tunes_on_the_optimism_bootstrap_within_its_ranges(reaches, quickly):
    result = quickly(reaches, preset="paper", trials=3, ranges={"trees": (20, 60), "depth": (2, 3)})
    assert (result.validation, result.logged) == ("optimism", ["n", *PREDICTORS])
    assert (result.settings["bag_fraction"], result.settings["trend"]) == (0.3, False)
    assert result.trials["trees"].between(20, 60).all() and result.trials["depth"].between(2, 3).all()
    assert result.trials["rmse"].min() == pytest.approx(result.scores["rmse"]["optimism bootstrap"])
    ensemble = result.transfer.surface.form
    assert np.diff(ensemble.nodes.starts).max() == 2 * result.settings["depth"] + 1


@given(st.lists(st.integers(0, 30), min_size=1, max_size=60), st.integers(2, 8), st.integers(1, 3))
def test_each_repeat_holds_every_gauge_out_once_with_the_others_on_its_reach(more, folds, repeats):
    reach = np.array([*range(12), *more])
    scheme = plan(np.zeros(len(reach)), reach, "cv", folds, repeats, 0)
    assert (np.bincount(np.concatenate([fold.test for fold in scheme.folds])) == repeats).all()
    assert not any(set(reach[fold.train]) & set(reach[fold.test]) for fold in scheme.folds)


def test_the_model_is_the_same_in_any_units(reaches, quickly):
    table = reaches.assign(n=with_noise(bent_law(reaches)))
    scaled = table.assign(n=table["n"] * 1e-5, slope=table["slope"] * 100)
    first, second = (quickly(one, trials=2, log=False, above=False).predict(one) for one in (table, scaled))
    assert np.allclose(first * 1e-5, second, rtol=1e-6, atol=0)


@pytest.mark.parametrize("options", [{"trials": 2, "method": "global"}, {"trials": 1}, {"learner": "rvm"}, {}])
def test_contributions_add_up_to_the_prediction(reaches, quickly, options):
    table = reaches.head(60).assign(soil=["clay", "sand", "silt"] * 20)
    result = quickly(table, predictors=["slope", "arbolatesu", "soil"], log=True, folds=2, **options)
    assert np.allclose(result.baseline + result.contributions.sum(axis=1), np.log(result.predict(table)))
    assert result.importance.index[0] == "slope"


def test_a_fault_in_a_given_model_is_traced_to_its_predictor(reaches, fitted):
    logs = np.log(reaches[[*PREDICTORS, "n"]])
    model = LinearRegression().fit(logs[PREDICTORS], logs["n"])
    table = reaches.assign(n=reaches["n"] * np.where(reaches["lengthkm"] > 2, 1.6, 1))
    result = rl.regionalise(table, target="n", model=model, log=True)
    assert np.allclose(result.predict(table), np.exp(model.predict(logs[PREDICTORS])))
    assert result.structured and not fitted.structured
    assert result.errors.explanation.importance.index[0] == "lengthkm"
    worst = result.errors.regimes.nsmallest(1, "mean_residual").iloc[0]
    assert worst["rule"].startswith("lengthkm above")
    assert worst["mean_residual"] == pytest.approx(-np.log(1.6), abs=0.06)


def test_wrongly_stated_logs_are_pointed_out(reaches, quickly):
    model = LinearRegression().fit(np.log(reaches[PREDICTORS]), np.log(reaches["n"]))
    assert "Check that the logs" in quickly(reaches, model=model, log=False).findings()[0]


def test_ten_gauges_and_one_predictor_are_enough():
    table = pd.DataFrame({"area": np.geomspace(1, 1000, 10)}).assign(k=lambda table: 3 * table["area"] ** 0.5)
    assert np.allclose(rl.regionalise(table, target="k", predictors="area").predict(table), table["k"], rtol=0.03)


def test_a_region_where_the_model_is_biased_is_named(reaches, fitted, quickly):
    model = LinearRegression().fit(np.log(reaches[PREDICTORS]), np.log(power_law(reaches)))
    table = reaches.assign(n=reaches["n"] * np.where(reaches["reachcode"].str[:2] == "03", 2, 1))
    result = quickly(table, model=model, log=True)
    assert result.region_scores["biased"].tolist() == [False, False, True, False]
    assert result.region_scores["bias"]["03"] == pytest.approx(-np.log(2), abs=0.03)
    assert "too low in region 03." in " ".join(result.findings())
    assert not fitted.region_scores["biased"].any()
