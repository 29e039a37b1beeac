import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planted import ar1
from residlens.location.constants import Profile, best_alone, gauss_newton
from residlens.location.misfit import Target, fit_misfit
from residlens.location.parameters import Parameter
from residlens.location.verdict import Evidence


def target_of(observed):
    rows = np.arange(len(observed))
    return Target(rows, observed, 0 * rows, 0 * rows, rows.astype(float), None, np.ones(len(rows)))


def misfit_of(observed, simulated):
    nothing = np.zeros((0, len(observed)))
    return fit_misfit(target_of(observed), simulated, nothing, nothing)


@given(st.sampled_from([-5.0, 0.0, 1e-6, 273.0]), st.floats(1e-3, 1e3), st.floats(0, 1))
def test_moves_and_values_are_inverses_within_the_range(low, width, place):
    one = Parameter("k", low + place * width, low, low + width)
    values = np.linspace(one.low, one.high, 7)
    np.testing.assert_allclose(one.moved(one.move_to(values)), values, atol=1e-9 * width)
    assert one.moved(0.0) == one.value
    assert len({one.value, *one.moved(np.array(one.first_moves))}) == 3


@given(st.integers(0, 99), st.integers(1, 3))
def test_the_held_out_loss_is_that_of_refitting_without_each_fold(seed, width):
    rng, target = np.random.default_rng(seed), target_of(np.zeros(100))
    error, patterns, fold = rng.normal(size=200), rng.normal(size=(200, 2, width)), np.tile(np.arange(100) // 20, 2)
    for pattern, loss in zip(patterns.transpose(1, 0, 2), target.held_out_loss(error, patterns).T, strict=True):
        sizes = np.array([np.linalg.lstsq(pattern[fold != one], error[fold != one])[0] for one in range(5)])
        assert loss.sum() == pytest.approx(((error - (pattern * sizes[fold]).sum(axis=1)) ** 2).sum())


def test_a_free_step_is_the_ridge_solution():
    rng = np.random.default_rng(0)
    slopes, error = rng.normal(size=(50, 3)), rng.normal(size=50)
    expected = -np.linalg.solve(slopes.T @ slopes + np.mean(error**2) * np.eye(3), slopes.T @ error)
    np.testing.assert_allclose(gauss_newton(error, slopes, np.tile([-9, 9], (3, 1))), expected)


def test_the_filter_learns_the_memory_and_the_spread():
    level = 5 + 4 * np.sin(np.arange(8000) / 300)
    misfit = misfit_of(level * (1 + 0.1 * ar1(np.random.default_rng(0), 8000, 0.8)), level)
    assert misfit.memory[1] == pytest.approx(0.8, abs=0.02)
    np.testing.assert_allclose(1 / misfit.weight[1:8000], 0.1 * level[1:] * np.sqrt(1 - 0.8**2), rtol=0.25)


def test_intervals_cover_and_the_test_keeps_its_level_when_errors_have_memory():
    covered, accused = [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        slope, observed = ar1(rng, 1000, 0.9), ar1(rng, 1000, 0.8)
        misfit = misfit_of(observed, np.zeros(1000))
        runs = {move: (move - 0.2) * slope for move in (-0.7, 0.0, 0.7)}
        lower, upper = best_alone(Profile(0, (-2, 2), runs), misfit).interval(0.9)
        covered.append(lower < 0.2 < upper)
        evidence, patterns = Evidence(misfit, rng), [ar1(rng, 1000, 0.95) for _ in range(20)]
        evidence.add("level", "k", misfit(np.zeros(1000))[:, 0], misfit.filtered(np.transpose(patterns))[:, :, None])
        accused.append(evidence.p_values()[1]["k"] <= 0.05)
    assert 0.84 <= np.mean(covered) < 1
    assert np.mean(accused) <= 0.1
