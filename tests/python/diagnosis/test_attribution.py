"""Planted faults are found, and the answer owes nothing to units, signs, names or order."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, cohen_kappa_score
from sklearn.neighbors import KNeighborsRegressor

import planted
import residlens as rl


def adds_up(d):
    np.testing.assert_allclose(d.baseline + d.contributions.sum(axis=1), d.predicted, atol=1e-9 * d.scores["rmse"])


@pytest.mark.parametrize("seed", [0, 6, 12, 18, 24])
def test_each_shape_of_fault_is_traced_to_its_driver(seed):
    case = planted.one_fault(planted.weather(seed), seed)
    d, name = rl.diagnose(case.table), case.errors.columns[0]
    assert d.structured and d.importance.index[0] == name and not d.pair
    assert np.corrcoef(d.contributions[name], case.errors[name])[0, 1] > 0.9
    true_size = (case.errors[name] - case.errors[name].mean()).abs().mean()
    assert d.importance_interval["low"][name] < true_size < d.importance_interval["high"][name]
    assert 0.5 < d.skill < 0.85  # The noise leaves 0.8 to be had.
    adds_up(d)


def test_two_faults_give_their_regimes_and_rules(faulty, diagnosis):
    assert adjusted_rand_score(faulty.regimes, diagnosis.clusters) > 0.85
    regimes, residual = diagnosis.regimes, faulty.table["simulated"] - faulty.table["observed"]
    np.testing.assert_allclose(regimes["mean_residual"], residual.groupby(diagnosis.clusters).mean())
    np.testing.assert_allclose(regimes[["share_of_time", "share_of_error"]].sum(), 1)
    assert (regimes["rule_accuracy"] > 0.9).all() and (regimes["stability"] > 0.7).all()
    for regime, rule in regimes["rule"].items():
        picked = faulty.table.eval(rule.replace(" above ", " > ").replace(" at most ", " <= "))
        assert np.mean(picked == (diagnosis.clusters == regime)) == pytest.approx(regimes["rule_accuracy"][regime])


@pytest.mark.parametrize("method", ["grouped", "global"])
def test_negating_rescaling_and_reordering_change_nothing(method):
    table = planted.one_fault(planted.weather(9, 600), 9).table
    changed = table.assign(air_temp=32 - 1.8 * table["air_temp"], wind=1e6 * table["wind"]).iloc[::-1, ::-1]
    first, second = (rl.diagnose(one, method=method, lags=8, trials=2) for one in (table, changed))
    assert first.importance.iloc[0] > 0.1 and second.contributions.index.equals(changed.index)
    pd.testing.assert_frame_equal(first.contributions, second.contributions.sort_index(), atol=1e-6, check_like=True)
    adds_up(first)


@pytest.mark.parametrize("factor", [1e-5, 1e5])
def test_contributions_scale_with_the_residual(faulty, diagnosis, factor):
    table = faulty.table
    d = rl.diagnose(planted.with_residual(table, factor * (table["simulated"] - table["observed"])))
    np.testing.assert_allclose(d.contributions / factor, diagnosis.contributions, atol=1e-6)
    assert d.clusters.equals(diagnosis.clusters) and d.p_value == diagnosis.p_value


def test_names_that_share_a_stem_are_separate_drivers():
    case = planted.one_fault(planted.weather(25, 600), 25)
    table = case.table.rename(columns={"wind": "temp_max", "longwave": "temp", "discharge": "temp (°C)"})
    d = rl.diagnose(table, trials=2)
    assert {"temp", "temp_max", "temp (°C)"} <= set(d.contributions) and d.importance.index[0] == "temp_max"


@pytest.mark.parametrize("method", ["grouped", "global"])
def test_identical_drivers_share_their_credit(method):
    table = planted.one_fault(planted.weather(25, 600), 25).table
    d = rl.diagnose(table.assign(copy=table["wind"]), method=method, trials=2)
    np.testing.assert_allclose(d.contributions["copy"], d.contributions["wind"])
    assert set(d.importance.index[:2]) == {"wind", "copy"}
    assert any("cannot tell" in finding for finding in d.findings())


def test_a_learner_that_memorises_cannot_pass_noise_off_as_a_contribution():
    case = planted.one_fault(planted.weather(27, 600), 27, memory=0.0)
    d = rl.diagnose(case.table, learner=RandomForestRegressor(10), lags=0)
    noise = d.rows["residual"] - case.errors.iloc[:, 0]
    assert abs(np.corrcoef(d.predicted - case.errors.iloc[:, 0], noise)[0, 1]) < 0.15


@pytest.mark.parametrize("learner", [Ridge(), KNeighborsRegressor(10)], ids=["linear", "neighbours"])
@pytest.mark.parametrize("method", ["grouped", "global"])
def test_any_regressor_serves(learner, method):
    table = planted.one_fault(planted.weather(25, 300), 25).table[["time", "observed", "simulated", "wind", "longwave"]]
    d = rl.diagnose(table, learner=learner, method=method, lags=0)
    assert d.importance.index[0] == "wind" and d.skill > 0.3
    adds_up(d)


def test_drivers_that_act_together_are_named():
    drivers, rng = planted.weather(1), np.random.default_rng(78)
    wind, longwave = (np.sign(drivers[name] - drivers[name].median()) for name in ("wind", "longwave"))
    d = rl.diagnose(planted.with_residual(drivers, wind * longwave + 0.3 * planted.ar1(rng, len(drivers), 0.8)))
    assert d.pair == ["longwave", "wind"] and "act together" in " ".join(d.findings())


def test_sites_categories_and_gaps_are_all_used():
    rng = np.random.default_rng(79)
    table = pd.concat(
        [planted.weather(k, 400)[["time", "wind"]].assign(site=f"0{k}") for k in range(3)], ignore_index=True
    )
    table["gate"] = np.repeat(rng.choice(["open", "shut"], 120), 10)
    table = planted.with_residual(
        table, 2.0 * (table["gate"] == "open") + (table["site"] == "01") + rng.normal(0, 0.3, 1200)
    )
    table.loc[::7, "wind"], table.loc[::11, "observed"], table.loc[5::50, "gate"] = np.nan, np.nan, None
    table = table.sample(frac=0.9, random_state=0).set_axis([f"r{k}" for k in range(1080)])
    d = rl.diagnose(table, trials=2)
    assert list(d.importance.index[:2]) == ["gate", "site"]
    assert d.contributions.index.equals(table.dropna(subset="observed").index)
    assert d.left_out == {"no observation": table["observed"].isna().sum()}
    assert d.site_scores["bias"]["01"] == pytest.approx(d.rows.query("site == '01'")["residual"].mean())


def test_new_rows_get_their_regimes_also_after_saving(faulty, diagnosis, tmp_path):
    later = planted.weather(3, 900).assign(simulated=1.0).sample(frac=1, random_state=0)
    found = diagnosis.predict(later)
    assert found.index.equals(later.index)
    assert adjusted_rand_score(faulty.regimes, found["regime"].sort_index()) > 0.85
    loaded = rl.load(diagnosis.save(tmp_path / "d.rlens"))
    pd.testing.assert_frame_equal(loaded.predict(later), found, check_exact=True)
    assert loaded.findings() == diagnosis.findings()


def test_kappa_is_that_of_the_confusion_matrix(diagnosis):
    pairs = diagnosis.confusion.stack()
    known, assigned = (np.repeat(pairs.index.get_level_values(level), pairs) for level in (0, 1))
    assert diagnosis.kappa == pytest.approx(cohen_kappa_score(known, assigned)) and diagnosis.kappa > 0.8


def test_a_trained_model_is_explained_with_its_skill_unchecked(faulty):
    table, names = faulty.table, list(faulty.errors)
    residual = table["simulated"] - table["observed"]
    model = RandomForestRegressor(10, max_depth=2, random_state=0).fit(table[names], residual)
    d = rl.diagnose(table, model=model)
    np.testing.assert_allclose(d.predicted, model.predict(table[names]))
    assert np.isnan(d.skill) and "could not be checked" in d.findings()[0] and len(d.regimes) > 1
    with pytest.raises(rl.ResidlensError, match="simulated - observed"):
        rl.diagnose(table, model=model.fit(table[names], -residual))


def test_the_paper_preset_is_equation_3_with_the_hour_factor(faulty):
    d = rl.diagnose(faulty.table, preset="paper", lags=[2], trials=2, folds=3, repeats=1, trees=60)
    by_column = d.clustering.centres.columns
    assert len(by_column) == 7 * 3 + 2  # It clusters each lag's value, before any summing.
    values = pd.DataFrame(d.clustering.fitted, columns=by_column)
    np.testing.assert_allclose(d.contributions["hour"], 1.5 * values.filter(like="hour").sum(axis=1))
    np.testing.assert_allclose(d.contributions["wind"], values.filter(like="wind").sum(axis=1))
    assert not np.allclose(d.baseline + d.contributions.sum(axis=1), d.predicted, atol=0.01)
    assert "published recipe" in " ".join(d.findings())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "groupd"}, "Did you mean 'grouped'"),
        ({"lags": 2.5}, "whole number"),
        ({"lags": 5000}, "from 0 to 1,000"),
        ({"lags": 950}, "past the start"),
        ({"clusters": 1}, "clusters must"),
        ({"repeats": 2}, "does not apply"),
        ({"preset": "paper", "learner": Ridge()}, "does not apply"),
    ],
)
def test_wrong_options_are_named(faulty, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.diagnose(faulty.table, **options)


def test_too_little_data_is_refused(faulty):
    with pytest.raises(rl.ResidlensError, match="Only 12 times"):
        rl.diagnose(faulty.table.head(12))
