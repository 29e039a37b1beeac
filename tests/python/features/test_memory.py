import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from residlens.features.memory import faded_count, faded_mean, half_lives


@given(st.lists(st.tuples(st.integers(1, 9), st.none() | st.floats(-5, 5)), min_size=1, max_size=20), st.floats(1, 50))
def test_the_faded_mean_weighs_each_value_by_its_age(rows, life):
    elapsed, values = np.array(rows, dtype=float).T.copy()
    time, elapsed[0] = np.cumsum(elapsed), np.inf
    weights = np.tril(0.5 ** (np.abs(time[:, None] - time) / life)) * np.isfinite(values)
    with np.errstate(invalid="ignore"):
        expected = weights @ np.nan_to_num(values) / weights.sum(axis=1)
    np.testing.assert_allclose(faded_mean(values, elapsed, life), expected, atol=1e-9)


def test_memory_does_not_cross_into_the_next_site():
    found = faded_mean(np.array([9, 9, np.nan, 1]), np.array([np.inf, 1, np.inf, 1]), 4.0)
    np.testing.assert_array_equal(found, [9, 9, np.nan, 1])


def test_time_scales_are_those_that_the_record_repeats():
    assert half_lives(100, 365) == [1, 4]
    assert half_lives(1e5, 365) == [1, 4, 16, 64, 256]
    assert len(half_lives(1e7, 1e6)) == 6


def test_the_count_is_the_sum_of_the_weights_of_the_values_present():
    present, elapsed = np.array([True, False, True, True]), np.array([np.inf, 2, 2, np.inf])
    np.testing.assert_allclose(faded_count(present, elapsed, 2.0), [1, 0.5, 1.25, 1])
