import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import residlens as rl

LEVELS = [0, 0.01, 0.05, 0.1, 0.25, 1 / 3, 0.5, 0.7, 0.95, 0.999]
VALUES = {
    "normal": lambda r, shape: r.normal(size=shape),
    "tied": lambda r, shape: r.integers(0, 4, shape).astype(float),
    "wild": lambda r, shape: r.choice([-1, 1], shape) * 10.0 ** r.uniform(-308, 308, shape),
    "tiny": lambda r, shape: r.integers(0, 9, shape) * 5e-324,
    "infinite": lambda r, shape: r.choice([-np.inf, 0, 1, np.inf], shape),
}
WEIGHTS = {
    "random": lambda r, n: r.random(n),
    "equal": lambda r, n: np.full(n, 1 / n),
    "tenths": lambda r, n: np.r_[0.1, r.integers(0, 4, n - 1) / 10],
    "steep": lambda r, n: np.exp(-300 * r.random(n)),
}


@settings(max_examples=300)
@given(st.sampled_from(list(VALUES)), st.sampled_from(list(WEIGHTS)), st.integers(1, 400), st.sampled_from("CF"))
def test_quantiles_are_numpys_inverted_cdf(values, weights, runs, order):
    random = np.random.default_rng(runs)
    values, weights = VALUES[values](random, (runs, 7)).copy(order), WEIGHTS[weights](random, runs)
    expected = np.quantile(values, LEVELS, axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(rl.glue.weighted_quantiles(values, weights, LEVELS), expected)


def test_many_tiles_join_in_order():
    random = np.random.default_rng(0)
    values, weights = random.lognormal(size=(3000, 300)), random.random(3000).round(1)
    expected = np.quantile(values, [0.05, 1], axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(rl.glue.weighted_quantiles(values, weights, [0.05, 1]), expected)


def test_a_missing_value_counts_only_if_its_run_has_weight():
    values = [[1, 1], [np.nan, np.nan], [3, np.nan]]
    np.testing.assert_array_equal(rl.glue.weighted_quantiles(values, [1, 0, 3], [0, 0.5]), [[1, np.nan], [3, np.nan]])


def test_huge_weights_do_not_overflow():
    assert rl.glue.weighted_quantiles([1, 2, 3], [1e308, 1.5e308, 1e308], 0.5) == 2


@pytest.mark.parametrize(
    ("weights", "levels", "message"),
    [([1, -1], 0.5, "negative"), ([0, 0], 0.5, "No run"), ([1], 0.5, "shape"), ([1, 1], [5, 95], "from 0 to 1")],
)
def test_bad_weights_and_levels_are_refused(weights, levels, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.glue.weighted_quantiles([1, 2], weights, levels)
