"""Noise is not called a pattern, and a pattern is not taken for memory."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import planted
import residlens as rl
from residlens.diagnosis.checks import f_test, hoeffding_d
from residlens.diagnosis.structure import look_for_pattern
from residlens.features.inputs import Inputs, learn_coding
from residlens.table.contract import prepare


def pattern(table):
    run = prepare(table)
    return look_for_pattern(Inputs(run, learn_coding(run)), 0)


@pytest.mark.parametrize("memory", [0.8, 0.99])
def test_autocorrelated_noise_is_seldom_called_structured(memory):
    called = sum(pattern(planted.noise_only(planted.weather(seed, 500), seed, memory)).found for seed in range(30))
    assert called <= stats.binom.ppf(0.99, 30, 0.05)


def test_a_smooth_daily_error_is_not_mistaken_for_memory():
    drivers = planted.weather(0, 500)
    found = pattern(planted.with_residual(drivers, np.sin(np.arange(500) * 2 * np.pi / 96)))
    assert found.found and found.lead == "hour"


@pytest.mark.parametrize("offset", [3, 100])
def test_offsets_between_sites_are_a_pattern(offset):
    rng = np.random.default_rng(79)
    parts = [planted.with_residual(planted.weather(0, 400), offset * k + planted.ar1(rng, 400, 0.9)) for k in range(3)]
    assert pattern(pd.concat([part.assign(site=k) for k, part in enumerate(parts)])).lead == "site"


def test_noise_gets_no_drivers_and_no_regimes_though_the_f_test_passes():
    d = rl.diagnose(planted.noise_only(planted.weather(1), 1, 0.95))
    assert not d.structured and d.checks.f_p_value < 0.01 and d.skill < 0.05
    assert d.regimes.empty and d.clusters.empty and not d.importance.any()
    assert d.findings()[0].startswith("No pattern")


@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_a_constant_bias_is_reported_as_a_bias(noise):
    d = rl.diagnose(
        planted.with_residual(planted.weather(2, 500), 0.7 + noise * planted.ar1(np.random.default_rng(77), 500, 0.8))
    )
    assert not d.structured and d.bias_interval[0] - 1e-9 <= 0.7 <= d.bias_interval[1] + 1e-9
    assert "constant bias" in d.findings()[0] and "0.7 too high" in d.findings()[0]


def test_a_perfect_model_is_said_to_be_one(tmp_path):
    d = rl.diagnose(planted.with_residual(planted.weather(2, 100), 0.0))
    assert "no error" in d.findings()[0] and "no error" in d.report(tmp_path / "r.html").read_text()


def test_the_f_test_matches_a_simple_regression():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    assert f_test(x[:, None], y)[1] == pytest.approx(stats.linregress(x, y).pvalue)


def test_hoeffdings_d_sees_what_correlation_misses():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    assert hoeffding_d(x, x**3) == pytest.approx(1)
    assert hoeffding_d(x, x**2) == pytest.approx(0.25, abs=0.03)
    assert abs(hoeffding_d(x, y)) < 0.01
