import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl
from residlens.stats.scores import SCORES, score_block


def flows(seed=0, sizes=(1, 3, 10), days=90):
    random, time = np.random.default_rng(seed), pd.date_range("2020-01-01", periods=days)
    parts = [
        pd.DataFrame({"time": time, "site": f"s{size}", "observed": size * random.lognormal(0, 1, days)})
        for size in sizes
    ]
    table = pd.concat(parts, ignore_index=True)
    return table, table["observed"].to_numpy() * random.lognormal(0, 0.4, (12, len(table)))


def scored(table, values, **options):
    return rl.glue.from_tables({"k": np.arange(len(values))}, None, values, table=table, **options)


@given(st.integers(0, 999), st.sampled_from([None, "sqrt", "log"]))
def test_the_kernel_equals_the_registry_on_transformed_values(seed, transform):
    table, values = flows(seed, [1], 30)
    table.loc[3, "observed"] = values[0, 5] = 0
    change = {None: np.array, "sqrt": np.sqrt, "log": lambda x: np.log(x + table["observed"].mean() / 100)}[transform]
    expected = score_block(["nse", "kge", "rmse"], change(table["observed"].to_numpy()), change(values).T)
    np.testing.assert_allclose(
        scored(table, values, transform=transform).scores[list(expected)], pd.DataFrame(expected), 1e-9
    )


def test_any_score_is_a_measure_and_the_best_is_nearest_its_ideal():
    table, values = flows(sizes=[1], days=1096)
    values[7] = table["observed"]
    runs = scored(table, values, measures=list(SCORES))
    expected = score_block(SCORES, table["observed"].to_numpy(), values.T, times=pd.DatetimeIndex(table["time"]))
    for name, score in SCORES.items():
        shown = abs(expected[name] - score.best) if score.direction == "nearer" else expected[name]
        np.testing.assert_allclose(runs.scores[name], shown, atol=1e-9, err_msg=name)
        assert runs.scores[name][runs.best(name)] == pytest.approx(runs.scores[name][7], abs=1e-9)
    assert "pbias is given as its distance from 0" in " ".join(runs.findings())
    with pytest.raises(rl.ResidlensError, match=r"measures=\['pbias'\]"):
        scored(table, values).behavioural("pbias")


def test_differences_between_sites_are_not_skill():
    table, values = flows(sizes=(1, 30, 900))
    values[0] = table.groupby("site")["observed"].transform("mean")
    runs = scored(table, values)
    assert runs.scores["nse"][0] == pytest.approx(0, abs=1e-12)
    assert runs.scores["rmse"][0] == pytest.approx(1)
    for name in ("nse", "kge"):
        each = [getattr(rl.metrics, name)(part["observed"], values[1, part.index]) for _, part in table.groupby("site")]
        assert runs.scores[name][1] == pytest.approx(np.mean(each))
    alone = scored(table, values[:1]).behavioural("rmse")
    assert alone.coverage["median_nse"].item() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("transform", [None, "sqrt", "log"])
def test_one_sites_unit_changes_no_score(transform):
    table, values = flows()
    factor = np.where(table["site"] == "s3", 1000, 1)
    options = {"transform": transform, "limits": {"relative": 0.3}, "measures": ["mae", "max_error", "bias"]}
    one = scored(table, values, **options).scores
    other = scored(table.assign(observed=table["observed"] * factor), values * factor, **options).scores
    names = one.columns.drop("kge") if transform == "log" else one.columns  # The KGE of logarithms depends on the unit.
    np.testing.assert_allclose(one[names], other[names], rtol=1e-9)


def test_lake_depths_keep_their_degrees_and_a_constant_site_has_no_say_in_nse():
    wave = np.sin(np.arange(50) / 8)
    depths = [
        pd.DataFrame({"time": range(50), "site": depth, "observed": 9 + size * wave})
        for depth, size in enumerate((6, 2, 0))
    ]
    table = pd.concat(depths, ignore_index=True)
    runs = scored(table, table["observed"].to_numpy()[None] + 0.5)
    assert runs.scores["rmse"][0] == pytest.approx(0.5)
    assert runs.scores["nse"][0] == pytest.approx(np.mean([1 - 0.25 / np.var(size * wave) for size in (6, 2)]))


def test_validation_observations_change_no_scale_or_offset():
    table, values = flows()
    spoiled = table.assign(observed=table["observed"].mask(table["time"] >= "2020-03-01", 50.0))
    for transform in (None, "log"):
        one, other = (scored(t, values, validation="2020-03-01", transform=transform) for t in (table, spoiled))
        assert one.scores.equals(other.scores)


def test_bounds_stay_in_the_quantitys_units_when_sets_are_run_again(line, table):
    runs = rl.glue.run(line, table, parameters={"a": 2, "c": 1}, transform="log", keep=False)
    np.testing.assert_array_equal(runs.behavioural().bounds["median"], 2 * table["x"] + 1)
    with pytest.raises(rl.ResidlensError, match="differ in their 'transform'"):
        rl.glue.pool({"log": runs, "plain": rl.glue.run(line, table, n=1)})


def test_any_value_below_a_detection_limit_agrees_with_it():
    table = pd.DataFrame({"time": range(4), "observed": ["<0.5", "1", "2", "<0.5"]})
    runs = scored(table, np.array([[0.1, 1, 2, 0.4], [0.1, 1, 2, 1.5]]))
    np.testing.assert_allclose(runs.scores["rmse"], [0, 0.5])


@pytest.mark.parametrize(
    "measure",
    [
        lambda sim, obs: sim.sum() / obs.sum(),
        lambda y_pred, y: y_pred.sum() / y.sum(),
        lambda y_true, y_pred: y_pred.sum() / y_true.sum(),
        lambda a, b: b.sum() / a.sum(),
    ],
)
def test_a_measures_arguments_are_matched_by_name(table, measure):
    runs = scored(table, 2 * table["observed"].to_numpy()[None], measures={"ratio": (measure, "lower")})
    assert runs.scores["ratio"][0] == 2


@pytest.mark.parametrize("name", ["objective", "score", "-objective", "nse_loss", "inv_kge"])
def test_an_unknown_direction_is_asked_for(name, tmp_path):
    runs = rl.glue.from_tables({"k": [1, 2]}, {name: [1, 2], "nse": [0.9, 0.1]})
    for use in (runs.behavioural, runs.best, lambda: runs.transform(name, "norm")):
        with pytest.raises(rl.ResidlensError, match="better when higher or when lower"):
            use()
    assert (runs.best("nse"), "say which way is better" in repr(runs)) == (0, True)
    assert rl.glue.from_tables({"k": [1, 2]}, {name: [1, 2]}, directions={name: "lower"}).best() == 0


def test_the_command_scores_by_a_named_measure_on_transformed_values(cli, catchment, tmp_path):
    catchment.to_csv(tmp_path / "in.csv", index=False)
    status, out, _ = cli(
        "glue", tmp_path / "in.csv", "-n", 20, "--measure", "kge_np", "--transform", "sqrt", "-o", tmp_path
    )
    expected = rl.glue.run(rl.models.pdm, catchment, n=20, measures="kge_np", transform="sqrt").scores
    np.testing.assert_allclose(pd.read_csv(tmp_path / "runs.csv")[expected.columns], expected)
    assert (status, "square roots" in out, "under kge_np" in out) == (0, True, True)


@pytest.mark.parametrize(
    "ranges",
    [
        pd.DataFrame({"X1": [0, 9], "X2": [1, 2], "X3": [3, 4]}),
        np.array([[0, 1, 3], [9, 2, 4]]),
        pd.DataFrame({"unit": "mm", "name": ["X1", "X2", "X3"], "Max": [9, 2, 4], "Min": [0, 1, 3]}),
        pd.DataFrame({"lower": [0, 1, 3], "upper": [9, 2, 4]}, ["X1", "X2", "X3"]),
    ],
)
def test_ranges_may_be_a_table(ranges):
    assert rl.glue.sample(ranges, n=3).equals(rl.glue.sample({"X1": (0, 9), "X2": (1, 2), "X3": (3, 4)}, n=3))


def test_a_table_of_ranges_that_reads_both_ways_is_refused():
    for ranges in (np.array([[0, 1], [2, 3]]), pd.DataFrame({"from": [0, 1], "to": [2, 3]}, ["a", "b"])):
        with pytest.raises(rl.ResidlensError, match="name, lower and upper"):
            rl.glue.sample(ranges)
