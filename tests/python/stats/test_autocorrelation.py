import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_compare import ar1
from residlens.stats import autocorrelation, bootstrap


def test_sites_are_averaged_at_each_time():
    assert list(autocorrelation.mean_by_time(np.array([1.0, 5, 3]), np.array([0, 1, 0]))) == [2, 5]


def test_autocorrelation_matches_the_direct_sum():
    series = ar1(np.random.default_rng(0), 101, 0.7)
    direct = np.correlate(series - series.mean(), series - series.mean(), "full")[100:]
    np.testing.assert_allclose(autocorrelation.autocorrelation(series), direct / direct[0], atol=1e-12)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
@pytest.mark.parametrize("scale", [1, 1e-200])
def test_correlation_time_matches_the_closed_form(memory, scale):
    series = scale * ar1(np.random.default_rng(1), 200_000, memory)
    assert autocorrelation.correlation_time(series) == pytest.approx((1 + memory) / (1 - memory), rel=0.1)


def test_a_constant_has_no_memory():
    assert autocorrelation.correlation_time(np.full(777, 0.1)) == 1


def test_blocks_grow_with_memory_but_leave_enough_of_them():
    white, slow = (ar1(np.random.default_rng(2), 4000, memory) for memory in (0, 0.95))
    assert bootstrap.block_length(white) < bootstrap.block_length(slow) < bootstrap.block_length(slow.cumsum()) == 500


@given(st.integers(1, 200), st.integers(1, 50))
def test_a_resample_is_as_long_as_the_record(moments, length):
    counts = bootstrap.block_counts(moments, length, np.random.default_rng(0))
    assert len(counts) == counts.sum() == moments


def test_the_ends_of_the_record_are_drawn_as_often_as_the_middle():
    rng = np.random.default_rng(3)
    drawn = np.mean([bootstrap.block_counts(23, 5, rng) for _ in range(3000)], axis=0)
    np.testing.assert_allclose(drawn, 1, atol=0.07)
