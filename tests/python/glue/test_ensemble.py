import numpy as np
import pandas as pd
import pytest
from scipy import stats

import residlens as rl
from residlens.glue import bounds


def brute_force(model, ensemble, table, levels):
    values = [model(row, table) for row in ensemble.parameters.to_dict("records")]
    return np.quantile(values, levels, axis=0, weights=ensemble.scores["nse"], method="inverted_cdf").T


def test_bounds_and_coverage_match_brute_force(line, table):
    ensemble = rl.glue.run(line, table, n=150, validation=0.25).behavioural("nse", 0.8)
    low, high, other = brute_force(line, ensemble, table, [0.05, 0.95, 0.3]).T
    np.testing.assert_array_equal(ensemble.quantiles([0.05, 0.95]), np.c_[low, high])
    np.testing.assert_array_equal(ensemble.quantiles(0.3)[0.3], other)
    held = ensemble.coverage.loc["validation"]
    assert held["observations"] == 15
    assert held["coverage"] == table["observed"].between(low, high)[45:].mean()
    assert held["width"] == pytest.approx((high - low)[45:].mean())


def test_validation_observations_never_change_the_weights(line, table):
    spoiled = table.assign(observed=table["observed"].where(table.index < 45, -7.0))
    one, other = (rl.glue.run(line, t, n=40, validation=0.25).behavioural("nse", 0.5) for t in (table, spoiled))
    assert one.weights.equals(other.weights)


def test_bounds_are_the_same_in_short_stretches_and_through_a_file(catchment, line, table, monkeypatch):
    monkeypatch.setattr(bounds, "STRETCH_BYTES", 2000)
    monkeypatch.setattr(bounds, "MOST_KEPT_BYTES", 0)
    for model, rows in ((rl.models.pdm, catchment), (line, table)):
        ensemble = rl.glue.run(model, rows, n=60, keep=False).behavioural("nse", 0.3)
        np.testing.assert_array_equal(ensemble.quantiles(), brute_force(model, ensemble, rows, [0.05, 0.5, 0.95]))


def test_the_behavioural_sets_run_on_new_forcing(catchment, line, table):
    for model, rows in ((rl.models.pdm, catchment), (line, table)):
        ensemble, new = rl.glue.run(model, rows, n=60).behavioural("nse", 0.3), rows.drop(columns="observed")[20:]
        found = ensemble.quantiles([0.5], table=new)
        np.testing.assert_array_equal(found, brute_force(model, ensemble, new, [0.5]))
        assert found.index.equals(new.index)


def test_a_random_model_is_caught_when_it_is_run_again(line, table):
    runs = rl.glue.run(lambda p, t: line(p, t) + np.random.normal(), table, n=20, ranges=line.ranges, keep=False)  # noqa: NPY002
    with pytest.raises(rl.ResidlensError, match="gave other values"):
        runs.behavioural("rmse")


def test_saved_results_still_give_bounds(catchment, runs, tmp_path):
    for made in (runs, rl.glue.run(rl.models.pdm, catchment, n=80)):
        ensemble = made.behavioural("nse", 0.3)
        assert rl.load(made.save(tmp_path / "a")).behavioural("nse", 0.3).bounds.equals(ensemble.bounds)
        loaded = rl.load(ensemble.save(tmp_path / "b"))
        assert loaded.quantiles([0.2]).equals(ensemble.quantiles([0.2]))
        assert repr(loaded) == repr(ensemble)


def test_saved_runs_without_simulations_ask_for_their_model(line, table, runs, tmp_path):
    loaded = rl.load(rl.glue.run(line, table, n=120, keep=False).save(tmp_path / "runs"))
    with pytest.raises(rl.ResidlensError, match="with_model"):
        loaded.behavioural()
    assert loaded.with_model(line).behavioural().bounds.equals(runs.behavioural().bounds)


def test_sensitivity_is_the_kolmogorov_smirnov_distance(runs):
    ensemble = runs.behavioural("nse", 0.5)
    for name, values in runs.parameters.items():
        expected = stats.ks_2samp(ensemble.parameters[name], values.drop(ensemble.weights.index)).statistic
        assert ensemble.sensitivity["distance"][name] == pytest.approx(expected)


def test_pooled_structures_share_the_bounds_with_equal_prior_weight(line, table):
    def square(parameters, table):
        return parameters["a"] * table["root"].to_numpy()

    other = table.drop(columns="x").assign(root=np.sqrt(table["x"]))[::-1]
    parts = {
        "line": rl.glue.run(line, table, n=90),
        "root": rl.glue.run(square, other, n=30, ranges={"a": (3, 5)}, keep=False),
    }
    ensemble = rl.glue.pool(parts).behavioural("nse", 0.5)
    weights = np.concatenate([r.scores["nse"].where(r.scores["nse"] >= 0.5, 0) / len(r) for r in parts.values()])
    values = [line(p, table) for p in parts["line"].parameters.to_dict("records")]
    values += [square(p, other[::-1]) for p in parts["root"].parameters.to_dict("records")]
    expected = np.quantile(values, [0.05, 0.5, 0.95], axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(ensemble.quantiles(), expected.T)
    assert ensemble.structures["weight"]["root"] == pytest.approx(weights[90:].sum() / weights.sum())
    with pytest.raises(rl.ResidlensError, match="differ in their 'period'"):
        rl.glue.pool(parts | {"late": rl.glue.run(line, table, n=3, warmup=5)})


def test_diagnosis_finds_where_even_the_best_sets_fail():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"time": range(600), "x": random.uniform(1, 5, 600), "frost": random.random(600)})
    table["observed"] = 2 * table["x"] + 3 * (table["frost"] > 0.8) + random.normal(0, 0.1, 600)
    ensemble = rl.glue.run(lambda p, t: p["a"] * t["x"], table, n=60, ranges={"a": (1, 3)}, warmup=9).behavioural(
        top=0.3
    )
    rows = ensemble.to_run_table()
    assert rows["observed"].isna().sum() == 9
    np.testing.assert_array_equal(
        rows[list(rows.attrs["envelope"])], brute_force(lambda p, t: p["a"] * t["x"], ensemble, table, [0, 1])
    )
    diagnosis = rl.diagnose(ensemble)
    assert diagnosis.structured
    assert diagnosis.importance.index[0] == "frost"


def scored(likelihood, n=1500, seed=0):
    sets = rl.glue.sample(dict.fromkeys("abc", (-1, 1)), n=n, sampler="uniform", seed=seed)
    return rl.glue.from_tables(sets, likelihood(sets).rename("lik"))


def test_the_explanation_finds_an_interaction_that_sensitivity_misses():
    found = scored(lambda s: 1 + s["a"] * s["b"]).explain()
    assert found.skill > 0.8
    assert found.importance["c"] < 0.2 * found.importance[["a", "b"]].min()
    assert "too low to rank" in repr(scored(lambda s: (1e6 * s["a"]) % 1, n=200).explain())


def test_two_optima_are_two_ways_but_a_blob_or_a_ridge_is_one():
    ways = scored(lambda s: 1 - 4 * np.hypot(s["a"].abs() - 0.6, s["b"]), n=3000).behavioural().cluster()
    assert sorted(ways.centres["a"].round(1)) == [-0.6, 0.6]
    assert ways.labels.groupby(ways.parameters["a"] > 0).nunique().eq(1).all()
    for one_way in (lambda s: 1 - 2 * np.hypot(s["a"], s["b"]), lambda s: 1 - 6 * (s["b"] - s["a"] ** 2 + 0.5).abs()):
        assert len(scored(one_way).behavioural().cluster().ways) == 1


def test_three_optima_are_found_among_idle_parameters_and_a_grid_has_no_gaps():
    sets = rl.glue.sample(dict.fromkeys("abcdef", (-1, 1)), n=1500)
    nearest = np.min([np.hypot(sets["a"] - at, sets["b"] - at) for at in (-0.7, 0, 0.7)], axis=0)
    ways = rl.glue.from_tables(sets, {"lik": 1 - 5 * nearest}).behavioural().cluster()
    np.testing.assert_allclose(sorted(ways.centres["a"]), [-0.7, 0, 0.7], atol=0.1)
    grid = (2 * sets[["a", "b"]]).round()
    assert len(rl.glue.from_tables(grid, {"lik": 1.5 - grid["a"].abs()}).behavioural().cluster().ways) == 1
