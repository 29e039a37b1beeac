import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from residlens.features.builder import Builder, Feature
from residlens.features.ewma import half_lives

ROWS = st.lists(st.tuples(st.integers(1, 9), st.none() | st.floats(-5, 5)), min_size=1, max_size=20)
TRANSFORMS = ["lag", "mean", "sum", "min", "max", "ewma", "latest", "rise", "attribute", "category"]


def builder(values, tick, site=None):
    site = np.zeros(len(tick), int) if site is None else np.array(site)
    return Builder({"x": np.array(values, float)}, np.array(tick, float), site, 1.0)


@given(ROWS, st.floats(1, 50))
def test_the_ewma_weighs_each_value_by_its_age(rows, life):
    elapsed, values = np.array(rows, dtype=float).T
    time = np.cumsum(elapsed)
    ages = np.abs(time[:, None] - time)
    weights = np.tril(0.5 ** (ages / life)) * np.isfinite(values)
    total = weights.sum(axis=1)
    with np.errstate(invalid="ignore"):
        expected = [weights @ np.nan_to_num(values) / total, (weights * ages).sum(axis=1) / total, total]
    found = builder(values, time).supported(Feature("x", "ewma", life), np.arange(len(time)))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_memory_does_not_cross_into_the_next_site():
    found = builder([9, 9, np.nan, 1], [0, 1, 0, 1], [0, 0, 1, 1]).column(Feature("x", "ewma", 4), np.arange(4))
    np.testing.assert_array_equal(found, [9, 9, np.nan, 1])


def test_time_scales_are_those_that_the_record_repeats():
    assert half_lives(100, 365) == [1, 4]
    assert half_lives(1e5, 365) == [1, 4, 16, 64, 256]
    assert len(half_lives(1e7, 1e6)) == 6


def test_a_lead_takes_the_latest_row_that_is_old_enough_and_says_how_overdue_it_is():
    found = builder([1, 2, 3, 4], [0, 1, 2, 6]).supported(Feature("x", "latest", lead=2), np.arange(4))
    np.testing.assert_array_equal([found.values, found.age], [[np.nan, np.nan, 1, 3], [np.nan, np.nan, 0, 2]])


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("lead", [0, 2])
def test_spans_in_any_order_give_the_values_of_the_whole(transform, lead):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(60) < 0.2, np.nan, rng.integers(5, size=60))
    given, feature = (values, rng.integers(1, 3, 60).cumsum(), np.arange(60) // 25), Feature("x", transform, 3, lead)
    whole, by_span = builder(*given).column(feature, np.arange(60)), builder(*given)
    for start in (0, 10, 40, 50, 20, 30):
        rows = np.arange(start, start + 10)
        np.testing.assert_allclose(by_span.column(feature, rows), whole[rows])


@given(ROWS, st.integers(0, 19))
def test_a_branch_carries_on_from_its_trunk(rows, cut):
    elapsed, values = np.array(rows, dtype=float).T
    time, cut, feature = np.cumsum(elapsed), cut % len(rows), Feature("x", "ewma", 3)
    trunk, count = builder(np.where(np.arange(len(time)) < cut, values, 99), time), len(time) - cut
    branch = Builder({"x": values[cut:]}, time[cut:], np.zeros(count, int), 1.0, (trunk, np.full(count, cut - 1)))
    expected = builder(values, time).supported(feature, np.arange(cut, len(time)))
    np.testing.assert_allclose(branch.supported(feature, np.arange(count)), expected, atol=1e-9)
