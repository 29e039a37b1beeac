from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from residlens.learners.boosting import USUAL, EarlyStopping, Search, Split


def test_a_curve_holds_the_error_of_a_fit_of_each_length_until_it_stalls():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300)
    split, stopping = Split(X[:200], y[:200], X[200:], y[200:]), EarlyStopping(2 ** np.arange(10), patience=2)
    curve = split.curve(USUAL, stopping, 0)
    assert len(curve) == curve.argmin() + 3 < len(stopping.lengths)
    assert curve == pytest.approx([split.error(split.boost(USUAL, n, 0)[0]) for n in stopping.lengths[: len(curve)]])


def test_a_slow_start_is_not_taken_for_a_stall():
    stopping = EarlyStopping(np.arange(1, 100), patience=2)
    assert [stopping.stalled([1.0] * 10, rate) for rate in (0.001, 0.2)] == [False, True]


@given(st.integers(0, 1000))
def test_a_fold_is_scored_at_the_choice_of_the_other_folds(seed):
    errors = np.random.default_rng(seed).random((3, 4, 5))
    search = Search([{"trial": number} for number in range(3)], errors, 10 * np.arange(1, 6))
    for fold in range(4):
        others = [one for one in range(4) if one != fold]
        _, trial, check = min((errors[t, others, c].sum(), t, c) for t, c in product(range(3), range(5)))
        assert search.best(np.array(others)) == ({"trial": trial}, 10 * (check + 1))
        assert search.unseen_errors()[fold] == errors[trial, fold, check]
