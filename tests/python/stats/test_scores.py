import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics as peer

import residlens as rl
from residlens import metrics

OBSERVED = np.array([1.0, 2, 3, 4, 5])


@given(st.integers(0, 2**16), st.sampled_from([1e-5, 1, 1e5]))
def test_scores_agree_with_scikit_learn_and_scipy_at_any_scale(seed, scale):
    observed, simulated = scale * np.random.default_rng(seed).gamma(2, size=(2, 30))
    ours = metrics.scores(observed, simulated)
    theirs = {
        "rmse": peer.root_mean_squared_error(observed, simulated),
        "mae": peer.mean_absolute_error(observed, simulated),
        "max_error": peer.max_error(observed, simulated),
        "nse": peer.r2_score(observed, simulated),
        "r2": pearsonr(observed, simulated).statistic ** 2,
    }
    assert ours[list(theirs)].to_dict() == pytest.approx(theirs, rel=1e-9)


def test_an_offset_leaves_r2_at_one_and_ruins_nse():
    wanted = {"rmse": 10, "mae": 10, "max_error": 10, "bias": 10, "nse": -49, "kge": 1 - 10 / 3, "r2": 1, "nrmse": 250}
    assert metrics.scores(OBSERVED, OBSERVED + 10)[list(wanted)].to_dict() == pytest.approx(wanted)


def test_kge_of_a_doubled_series_and_of_a_perfect_one():
    assert metrics.kge(OBSERVED, 2 * OBSERVED) == pytest.approx(1 - np.sqrt(2))
    assert metrics.kge(OBSERVED, OBSERVED) == pytest.approx(1)


def test_nrmse_is_not_rounded():
    assert metrics.nrmse(OBSERVED, OBSERVED + 1e-4) == pytest.approx(0.0025)


@pytest.mark.parametrize("name", ["nrmse", "nse", "kge", "r2"])
def test_a_constant_series_gives_nan_with_the_reason(name):
    with pytest.warns(metrics.UndefinedScoreWarning, match="observations are constant"):
        assert np.isnan(metrics.SCORES[name]([0.1] * 3, [1, 2, 3]))
    assert (
        f"{name} is undefined: the observations are constant."
        in metrics.scores([0.1] * 3, [1, 2, 3]).attrs["undefined"]
    )


def test_a_run_of_only_nan_has_no_score():
    assert metrics.scores(OBSERVED, np.full(5, np.nan)).isna().all()


def test_only_rows_with_both_values_count():
    assert metrics.bias(pd.array([1, None, 3, 4], "Float64"), [2, 100, np.inf, 7]) == 2


@pytest.mark.parametrize(
    ("simulated", "message"), [(OBSERVED[:, None], "must match"), (list("abcde"), "must hold numbers")]
)
def test_series_that_cannot_be_compared_are_refused(simulated, message):
    with pytest.raises(rl.ResidlensError, match=message):
        metrics.rmse(OBSERVED, simulated)
