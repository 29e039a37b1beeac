import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import residlens as rl
from residlens import metrics
from residlens.stats.blocks import time_blocks
from residlens.stats.sample import Sample
from residlens.stats.scores import SCORES, evaluate, score_block
from residlens.table.times import ticks

DAY = np.arange(1461)
TIMES = pd.date_range("2001-01-01", periods=len(DAY))
OBSERVED = np.exp(np.sin(DAY / 58.1) + 0.8 * np.sin(DAY / 3.7) * np.cos(DAY / 11.3)).round(2)  # with many ties
SIMULATED = 0.9 * OBSERVED**0.85 * np.exp(0.3 * np.sin(DAY / 5.1 + 1)) + 0.1
OURS = metrics.scores(OBSERVED, SIMULATED, time=TIMES)


def test_scores_equal_those_that_hydrogof_gave():
    theirs = {  # hydroGOF 0.6-0.1
        "rmse": 0.4253273763426,
        "mae": 0.2786514110264,
        "bias": -0.1067656327911,
        "nse": 0.8519898075733,
        "kge": 0.7600572765495,
        "kge_prime": 0.8182583185418,
        "kge_np": 0.90147439907,
        "pbias": -7.770710966147,
        "kge_r": 0.9420182079459,
        "kge_alpha": 0.7805182753961,
        "log_nse": 0.8837666799898,
    }
    assert OURS[list(theirs)].to_dict() == pytest.approx(theirs, rel=1e-10)


@given(st.integers(0, 2**16), st.integers(60, 300), st.sampled_from([1e-6, 1, 1e6]))
def test_the_duration_curves_scores_equal_the_papers_equations(seed, rows, scale):
    observed, simulated = pair = scale * (0.1 + np.random.default_rng(seed).lognormal(size=(2, rows)).round(1))
    curves = np.sort(pair)
    high, low = curves[:, -round(0.02 * rows) :].sum(axis=1), curves[:, : round(0.3 * rows)]
    slope = np.log(np.quantile(pair, 0.8, axis=1)) - np.log(np.quantile(pair, 0.3, axis=1))
    shape = (np.log(low) - np.log(low[:, :1])).sum(axis=1)
    alpha = 1 - np.abs(curves[1] / simulated.sum() - curves[0] / observed.sum()).sum() / 2
    terms = np.array([spearmanr(observed, simulated).statistic, alpha, simulated.mean() / observed.mean()])
    wanted = {
        "fdc_high": 100 * (high[1] - high[0]) / high[0],
        "fdc_mid": 100 * (slope[1] - slope[0]) / slope[0],
        "fdc_low": -100 * (shape[1] - shape[0]) / shape[0],
        "low_flow_bias": 100 * (low[1].sum() / low[0].sum() - 1),
        "kge_np": 1 - np.linalg.norm(terms - 1),
    }
    assert metrics.scores(observed, simulated)[list(wanted)].to_dict() == pytest.approx(wanted, rel=1e-9, abs=1e-9)


def test_peaks_flashiness_and_hits_equal_their_definitions():
    frame = pd.DataFrame({"o": OBSERVED, "s": SIMULATED}, TIMES)
    peaks, flashiness = frame.groupby(TIMES.year).max().mean(), frame.diff().abs().sum() / frame[1:].sum()
    assert OURS["peak_bias"] == pytest.approx(100 * (peaks.s / peaks.o - 1), rel=1e-10)
    assert OURS["flashiness_bias"] == pytest.approx(100 * (flashiness.s / flashiness.o - 1), rel=1e-10)
    assert metrics.flashiness(OBSERVED) == pytest.approx(flashiness.o)
    assert metrics.peak_bias(frame.o, frame.s) == OURS["peak_bias"]
    assert metrics.hit_rate([1, 5, 5, 5, 1], [5, 5, 5, 1, 5], threshold=3) == pytest.approx(2 / 3)
    assert metrics.false_alarm_ratio([1, 5, 5, 5, 1], [5, 5, 5, 1, 5], threshold=3) == pytest.approx(1 / 2)


def test_the_baseflow_index_equals_the_filter_written_out():
    def sweep(flow):
        quick = [0.0]
        for change in np.diff(flow):
            quick.append(max(0.925 * quick[-1] + 1.925 / 2 * change, 0))
        return flow - quick

    observed, simulated = (sweep(sweep(sweep(flow)[::-1])[::-1]).sum() / flow.sum() for flow in (OBSERVED, SIMULATED))
    assert metrics.baseflow_index(OBSERVED, time=TIMES) == pytest.approx(observed, rel=1e-10)
    assert OURS["baseflow_bias"] == pytest.approx(simulated - observed, rel=1e-9)


def test_seasonal_skill_is_against_other_years_near_the_same_date():
    day = (365 * (TIMES.year - 2001) + TIMES.day_of_year - (TIMES.is_leap_year & (TIMES.day_of_year >= 60))).to_numpy()
    apart = np.abs(day[:, None] - day)
    others = ((apart + 15) % 365 <= 30) & (apart > 15)
    climatology = others @ OBSERVED / others.sum(axis=1)
    wanted = 1 - np.mean((SIMULATED - OBSERVED) ** 2) / np.mean((climatology - OBSERVED) ** 2)
    assert OURS["seasonal_skill"] == pytest.approx(wanted, rel=1e-9)
    with pytest.warns(metrics.UndefinedScoreWarning, match="two years"):
        metrics.seasonal_skill(OBSERVED[:400], SIMULATED[:400], time=TIMES[:400])


def test_a_perfect_simulation_gets_every_best_value_and_a_late_one_is_late():
    flow = np.random.default_rng(0).lognormal(size=1100)  # The last year has five days.
    assert metrics.scores(flow, flow, time=TIMES[:1100]).to_dict() == pytest.approx(
        metrics.definitions()["best"].to_dict(), abs=1e-9
    )
    assert metrics.peak_timing(flow[2:1000], flow[:998], time=TIMES[:998]) == 2


def test_rows_may_come_in_any_order_but_not_from_several_sites():
    order = np.random.default_rng(0).permutation(len(DAY))
    pd.testing.assert_series_equal(metrics.scores(OBSERVED[order], SIMULATED[order], time=TIMES[order]), OURS)
    with pytest.raises(rl.ResidlensError, match="one site at a time"):
        metrics.scores([1, 2], [1, 2], time=TIMES[[0, 0]])


def test_a_gap_is_no_jump_in_the_flow():
    assert metrics.flashiness([1, 1, 1, np.nan, 9, 9, 9]) == 0
    assert metrics.baseflow_index([1, 1, 1, np.nan, 9, 9, 9]) == 1


def test_a_block_of_runs_is_scored_as_each_would_be_alone():
    runs = np.column_stack([SIMULATED, 2 * OBSERVED, np.where(DAY == 9, np.nan, OBSERVED)])
    found = pd.DataFrame(score_block(SCORES, OBSERVED, runs, times=TIMES))
    np.testing.assert_allclose(found.loc[0], OURS, rtol=1e-10)
    np.testing.assert_allclose(found.loc[1], metrics.scores(OBSERVED, runs[:, 1], time=TIMES), atol=1e-10)
    assert found.loc[2].isna().all()


def test_leaving_out_a_block_equals_scoring_the_other_rows():
    blocks = time_blocks(ticks(TIMES), dated=True)
    # The rest keep something of the whole record: its range, mean, neighbours or climatology.
    names = [
        *list(SCORES)[:2],
        "bias",
        "nse",
        "kge",
        "kge_prime",
        "kge_np",
        "fdc_high",
        "fdc_mid",
        "fdc_low",
        "hit_rate",
    ]
    found, _ = evaluate(names, Sample(OBSERVED, SIMULATED[None], TIMES, 2.0, blocks))
    for out in (0, 13, len(blocks) - 1):
        kept = blocks.of(ticks(TIMES)) != out
        wanted = metrics.scores(OBSERVED[kept], SIMULATED[kept], threshold=2)[names]
        np.testing.assert_allclose([found[name][0, out + 1] for name in names], wanted, rtol=1e-9)
