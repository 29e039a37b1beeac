import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from residlens.features.calendar import cycles
from residlens.features.history import History, rolling
from residlens.features.inputs import Inputs, learn_coding, past_terms
from residlens.stats.folds import blocked_folds
from residlens.table.contract import prepare

places = st.sets(st.tuples(st.integers(0, 2), st.integers(0, 40)), min_size=8).map(
    lambda cells: np.array(sorted(cells))
)


@given(places, st.integers(1, 6))
def test_lags_and_windows_count_time_within_a_site(cells, back):
    site, tick = cells.T
    history, values = History(tick.astype(float), site, 1.0), np.random.default_rng(0).normal(size=len(site))
    rows = {(s, t): row for row, (s, t) in enumerate(cells)}
    assert list(history.lagged_rows(back)) == [rows.get((s, t - back), -1) for s, t in cells]
    expected = [values[(site == s) & (tick > t - back) & (tick <= t)].mean() for s, t in cells]
    np.testing.assert_allclose(rolling(values, history.first_after(back - 0.5), "mean"), expected)


def test_a_drivers_past_owes_nothing_to_later_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": np.arange(200), "observed": 0.0, "simulated": 1.0, "rain": rng.exponential(size=200)})
    run, terms = prepare(table), past_terms(48)
    changed = prepare(table.assign(rain=table["rain"].where(table["time"] < 100, 9.0)))
    first, second = (Inputs(one, learn_coding(run)).past("rain", np.arange(100), terms) for one in (run, changed))
    np.testing.assert_array_equal(first, second)
    assert first[60, 1 + terms.index(("mean", 12))] == pytest.approx(first[49:61, 0].mean())


@pytest.mark.parametrize(
    ("frequency", "periods", "expected"),
    [("15min", 500, ["hour"]), ("D", 900, ["season"]), ("D", 200, []), ("h", 20_000, ["hour", "season"])],
)
def test_a_cycle_is_used_where_the_step_resolves_it_and_it_repeats(frequency, periods, expected):
    times = pd.date_range("2020", periods=periods, freq=frequency)
    assert cycles(times, (times[1] - times[0]).total_seconds()) == expected


@given(places)
def test_folds_hold_out_the_same_period_at_every_site_with_a_gap(cells):
    tick = cells[:, 1].astype(float)
    folds = blocked_folds(tick, 3, gap=1)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(tick)))
    for fold in folds:
        assert not np.any((tick[fold.train] >= tick[fold.test].min()) & (tick[fold.train] <= tick[fold.test].max()))
    middle = blocked_folds(np.arange(30.0), 3, gap=2)[1]
    assert list(middle.train) == [*range(8), *range(22, 30)]
