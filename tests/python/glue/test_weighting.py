import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl

E = np.e


def scored(directions=None, **scores):
    scores = pd.DataFrame(scores)
    return rl.glue.from_tables({"k": np.arange(len(scores))}, scores, directions=directions)


@pytest.mark.parametrize(
    ("kind", "parameter", "expected"),
    [
        ("thresh", 0.5, [0, 0, 0, 0.5, 1, 0]),
        ("norm", None, [0, 0.5, 0.625, 0.75, 1, 0]),
        ("power", 2, [0, 0, 0.0625, 0.25, 1, 0]),
        ("log", 1, [0, 0, 0, 1 - np.log(2), 1, 0]),
        ("exp", 4, [0, 0, E, E**2, E**4, 0]),
    ],
)
def test_each_transform_by_hand(kind, parameter, expected):
    given = [-1, 0, 0.25, 0.5, 1, np.nan]
    np.testing.assert_allclose(rl.glue.transform(given, kind, parameter), expected)
    np.testing.assert_allclose(scored(lik=given).transform(1, kind, parameter).values, expected)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("bayes", [0.1, 0.32, 0, 0]),
        ("weights", [1.9, 2.8, 1.8, 0]),
        ("fuzzyuni", [0.5, 0.8, 0.6, 0]),
        ("fuzzyint", [0.2, 0.4, 0, 0]),
    ],
)
def test_each_combination_by_hand(how, expected):
    first, second = [0.2, 0.8, -1, np.nan], [0.5, 0.4, 0.6, np.nan]
    np.testing.assert_allclose(rl.glue.combine(first, second, how, 2, 3), expected)
    np.testing.assert_allclose(scored(lik1=first, lik2=second).combine(1.0, 2.0, how, 2, 3).values, expected)


def test_ratios_survive_where_values_would_overflow_or_vanish():
    np.testing.assert_allclose(rl.glue.transform([0.999, 1], "exp", 1000), [1 / E, 1])
    np.testing.assert_allclose(rl.glue.transform([0.01, 0.02], "power", 500), [2.0**-500, 1])
    np.testing.assert_allclose(rl.glue.combine([1e-200, 2e-200], [1e-200, 1e-200]), [0.5, 1])
    np.testing.assert_allclose(rl.glue.combine([1e308, 5e307], [1e308, 5e307], "weights"), [1, 0.5])


@given(st.lists(st.floats(), min_size=1, max_size=6), st.floats(-1e6, 1e6))
def test_likelihoods_are_always_finite_and_not_negative(values, parameter):
    made = [rl.glue.transform(values, kind, parameter) for kind in ("thresh", "norm", "power", "log", "exp")]
    made += [rl.glue.combine(values, values[::-1], how) for how in ("bayes", "weights", "fuzzyuni", "fuzzyint")]
    assert np.isfinite(made).all()
    assert np.min(made) >= 0


def test_the_lower_rmse_weighs_more():
    runs = scored(RMSE=[1, 2, 4])
    np.testing.assert_allclose(runs.behavioural("rmse", 2).weights, [2 / 3, 1 / 3])
    np.testing.assert_allclose(runs.transform("rmse", "norm").values, [1, 2 / 3, 0])
    np.testing.assert_allclose(runs.transform("rmse", "thresh", 1.5).values, [1, 0, 0])
    assert runs.behavioural("rmse", 2).effective_size == pytest.approx(9 / 5)


def test_scores_below_zero_keep_their_order_and_a_positive_weight():
    for ensemble in (
        scored(nse=[-3, -1, -0.5, 0.4]).behavioural("nse", -1),
        scored({"aic": "lower"}, aic=[9, 5, -2, -7]).behavioural("aic", 5),
    ):
        assert list(ensemble.weights.index) == [1, 2, 3]
        assert (np.diff(ensemble.weights, prepend=0) > 0).all()


def test_log_likelihoods_are_exponentiated_safely():
    weights = scored({"ll": "log"}, ll=[-5000, -5000 + np.log(3)]).behavioural().weights
    np.testing.assert_allclose(weights, [0.25, 0.75])


def test_top_keeps_the_best_share():
    assert list(scored(rmse=[5, 1, 4, 2, 3]).behavioural("rmse", top=0.4).weights.index) == [1, 3]


def test_with_no_behavioural_run_the_best_score_is_given():
    runs = scored(nse=[0.31, 0.52], rmse=[2, 1.5])
    with pytest.raises(rl.ResidlensError, match=r"No run is behavioural.*best nse is 0\.52"):
        runs.likelihood("nse", 0.9).transform("power", 2).behavioural()
    with pytest.raises(rl.ResidlensError, match=r"best rmse is 1\.5"):
        runs.behavioural("rmse", 1)


@pytest.mark.parametrize(
    ("way", "names"),
    [
        ("lower", "RMSE_Q rmse1 1-NSE one_minus_kge -2LL -loglik neg_log_likelihood nll AIC deviance chi2"),
        ("higher", "nse_log logNSE like1 neg_rmse -rmse inverse_error"),
        ("log", "loglik log_likelihood lnprob LL"),
    ],
)
def test_a_direction_is_read_from_a_name_and_said_to_be_assumed(way, names):
    for name in names.split():
        runs = scored(**{name: [1, 2]})
        assert runs.directions[name] == way, name
        assert runs.behavioural().weights.idxmax() == (0 if way == "lower" else 1)
        assert f"{name} is taken to be" in " ".join(runs.behavioural().findings())


def test_a_bias_is_not_ranked_by_its_sign():
    with pytest.raises(rl.ResidlensError, match="best at zero"):
        scored(PBIAS=[-30, 2]).behavioural()
    assert scored({"PBIAS": "lower"}, PBIAS=[30, 2]).best() == 1


@pytest.mark.parametrize(("name", "code"), [("rmse", -1), ("RMSE_Q", -9999), ("nse", 9999), ("kge_log", -9999)])
def test_a_code_for_a_failed_run_is_never_a_score(name, code):
    runs = scored(**{name: [0.5, 0.5, code]})
    assert (runs.failed, runs.behavioural(top=1).weights.to_dict()) == (1, {0: 0.5, 1: 0.5})


def test_an_error_that_may_be_negative_is_kept():
    assert scored(log_rmse=[-2, -1]).best() == scored({"rmse": "higher"}, rmse=[-1, -2]).best() == 0


def test_negative_powers_and_exponents_of_an_error_are_beven_and_binleys_likelihoods():
    runs = scored(sse=[1, 2, 4])
    for parameter in (2, -2):
        np.testing.assert_allclose(runs.transform("sse", "power", parameter).values, [1, 1 / 4, 1 / 16])
    np.testing.assert_allclose(runs.likelihood("sse", 2).transform("exp", -3).values, [1, E**-3, 0])


def test_log_likelihoods_are_tempered_and_multiplied_before_they_underflow():
    runs = scored(loglik1=[0, -2000], loglik2=[-2000, -1])
    np.testing.assert_allclose(runs.transform(1, "power", 0.001).values, [1, E**-2])
    np.testing.assert_allclose(runs.combine(1, 2).values, [1, 1 / E])


def test_a_column_of_scores_keeps_its_direction():
    runs = scored(rmse=[1, 3])
    np.testing.assert_allclose(runs.behavioural(runs.scores["rmse"]).weights, [0.75, 0.25])


def test_a_threshold_on_a_likelihood_does_not_read_as_one_on_its_measure():
    ensemble = scored(rmse=[1, 2, 4]).likelihood("rmse").behavioural(0.5)
    assert (ensemble.likelihood, list(ensemble.weights.index)) == ("L(rmse) ≥ 0.5", [0, 1])


def test_a_weighing_that_may_surprise_is_pointed_out():
    runs = scored(nse=[0.9, 0.5, 0.1], rmse=[1, 2, 3])
    admitted = runs.likelihood("nse", 0.6).combine("rmse", "fuzzyuni").behavioural()
    assert "L(nse ≥ 0.6) is zero for 2 runs that this combination admits" in " ".join(admitted.findings())
    assert "admits" not in " ".join(runs.likelihood("nse", 0.6).combine("rmse").behavioural().findings())
    assert "best nse weighs less" in " ".join(runs.transform("nse", "power", -1).behavioural().findings())
