import os
import threading
import time

import numpy as np
import pandas as pd
import pytest

import residlens as rl


def simulated(model, runs, table):
    return np.array([model(row, table) for row in runs.parameters.to_dict("records")])


@pytest.mark.parametrize("sampler", ["lhs", "sobol"])
def test_stratified_samplers_put_one_set_in_each_stratum(sampler):
    sets = rl.glue.sample({"a": (0, 64), "k": (1, 2.0**64)}, n=64, sampler=sampler, log="k", seed=3)
    assert sorted(sets["a"].astype(int)) == sorted(np.log2(sets["k"]).astype(int)) == list(range(64))
    assert abs(sets.corr("spearman")["a"]["k"]) < 0.4


def test_uniform_samples_follow_their_seed():
    one, again, other = (rl.glue.sample({"a": (2, 3)}, n=2000, sampler="uniform", seed=seed) for seed in (1, 1, 2))
    assert one.equals(again)
    assert not one.equals(other)
    np.testing.assert_allclose(one["a"].quantile([0, 0.25, 1]), [2, 2.25, 3], atol=0.03)


def test_scores_match_their_definitions_on_each_period_with_gaps(line, table):
    table.loc[[12, 50], "observed"] = np.nan
    peak = {"peak": (lambda observed, simulated: abs(observed.max() - simulated.max()), "lower")}
    options = {"warmup": 10, "validation": "2020-02-10", "limits": {"relative": 0.2}, "measures": peak}
    runs = rl.glue.run(line, table, n=8, **options)
    for scores, rows in ((runs.scores, range(10, 40)), (runs.validation_scores, range(40, 60))):
        part = table.loc[rows].dropna()
        obs = part["observed"].to_numpy()
        for run, sim in enumerate(simulated(line, runs, part)):
            expected = {name: rl.metrics.SCORES[name](obs, sim) for name in ("nse", "kge", "rmse")}
            expected["nse_var"] = 1 - np.var(sim - obs) / np.var(obs)
            expected["nae"] = 1 - np.abs(sim - obs).sum() / np.abs(obs - obs.mean()).sum()
            expected["loa"] = np.mean(np.abs(sim - obs) <= 0.2 * np.abs(obs))
            expected["peak"] = abs(obs.max() - sim.max())
            assert scores.loc[run].to_dict() == pytest.approx(expected)


def test_a_bias_lowers_nse_but_not_nse_var(table):
    runs = rl.glue.run(lambda p, t: t["observed"] + p["shift"], table, parameters={"shift": [10]})
    assert runs.scores["nse"][0] < -5
    assert runs.scores["nse_var"][0] == pytest.approx(1)


def test_limits_of_acceptability_need_every_observation_inside(table):
    table = table.assign(low=table["observed"] - 1, high=table["observed"] + np.r_[0.5, np.ones(59)])
    sets = {"shift": [0.2, 0.7, 2]}
    runs = rl.glue.run(lambda p, t: t["observed"] + p["shift"], table, parameters=sets, limits=["low", "high"])
    assert list(runs.behavioural("loa").weights.index) == [0]
    assert list(runs.behavioural("loa", 0.95).weights.index) == [0, 1]


def test_failed_runs_are_counted_and_never_gain_weight(table):
    def model(parameters, table):
        flow = table["observed"].to_numpy() + np.r_[9, np.zeros(59)]
        return [lambda: flow, lambda: flow * np.nan, lambda: np.r_[np.nan, flow[1:]], lambda: flow[:5], lambda: 1 / 0][
            int(parameters["case"])
        ]()

    runs = rl.glue.run(model, table, parameters={"case": range(5)})
    assert list(runs.failures.index) == [1, 2, 3, 4]
    assert "ZeroDivisionError" in runs.failures[4]
    assert runs.scores.loc[1:].isna().all().all()
    for likelihood in ("nse", "rmse", np.ones(5), runs.transform("rmse", "exp", 2)):
        assert list(runs.behavioural(likelihood).weights.index) == [0]
    assert "4 runs failed" in repr(runs.behavioural("nse"))


def test_a_model_that_never_works_gives_its_error(table):
    with pytest.raises(rl.ResidlensError, match=r"All 4 runs failed.*KeyError: 'rain'"):
        rl.glue.run(lambda p, t: t["rain"], table, n=4, ranges={"k": (0, 1)})


def test_a_model_cannot_spoil_the_next_runs_table(table):
    def careless(parameters, table):
        table["x"] *= parameters["a"]
        return table["x"]

    assert rl.glue.run(careless, table, parameters={"a": [2, 2]}).scores["nse"].nunique() == 1


def test_shuffled_sites_give_the_same_scores_and_bounds_under_their_labels(table):
    def store(parameters, table):
        return table.groupby("depth")["x"].cumsum() * parameters["a"]

    both = pd.concat([table.assign(depth=1), table[5:].assign(depth=2.5, x=1.0)], ignore_index=True)
    options = {"ranges": {"a": (0, 0.1)}, "n": 12, "site": "depth", "warmup": 3}
    tidy, mixed = (
        rl.glue.run(store, t, **options).behavioural("rmse") for t in (both, both.sample(frac=1, random_state=1))
    )
    pd.testing.assert_frame_equal(tidy.scores, mixed.scores)
    pd.testing.assert_frame_equal(tidy.bounds, mixed.bounds.sort_index(), check_index_type=False)
    assert list(tidy.bounds.index[tidy.bounds["period"] == "warm-up"]) == [0, 1, 2, 60, 61, 62]


def test_the_fast_path_equals_plain_calls(catchment):
    fast = rl.glue.run(rl.models.pdm, catchment, n=70, ranges={"cmax": (50, 300)}, warmup=30)
    plain = rl.glue.run(lambda p, t: rl.models.pdm(p, t), catchment, parameters=fast.parameters, warmup=30)
    pd.testing.assert_frame_equal(fast.scores, plain.scores, check_exact=True)
    pd.testing.assert_frame_equal(fast.behavioural().bounds, plain.behavioural().bounds, check_exact=True)


def test_users_functions_stay_on_the_calling_thread(catchment):
    threads = set()
    measure = (lambda observed, simulated: threads.add(threading.get_ident()) or 1, "higher")
    rl.glue.run(rl.models.pdm, catchment, n=2100, measures={"own": measure})
    assert threads == {threading.get_ident()}


def test_a_cluster_gives_the_same_runs_and_leaves_here_what_cannot_travel(catchment, line, table):
    from distributed import Client

    lock = threading.Lock()
    with Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        for model, rows, n in ((rl.models.pdm, catchment, 2100), (line, table, 20)):
            assert rl.glue.run(model, rows, n=n, scheduler=client).scores.equals(rl.glue.run(model, rows, n=n).scores)
        with pytest.warns(UserWarning, match="cannot be sent to Dask"):
            here = rl.glue.run(lambda p, t: lock and line(p, t), table, n=20, ranges=line.ranges, scheduler=client)
        assert here.scores.equals(rl.glue.run(line, table, n=20).scores)
        ending = rl.glue.run(
            lambda p, t: [lambda: t["x"], lambda: os._exit(0), lambda: time.sleep(600)][int(p["k"])](),
            table,
            parameters={"k": [0, 1, 2]},
            timeout=2,
            scheduler=client,
        )
        assert ["exit status 0" in ending.failures[1], "timeout" in ending.failures[2], ending.failed] == [1, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 10**9}, "n must be a whole number from 1"),
        ({"ranges": {"a": (2, 1)}}, "the lower first"),
        ({"log": "a"}, "above zero"),
        ({"log": "z"}, "no parameter"),
        ({"warmup": 60}, "60 are in the warm-up"),
        ({"validation": "2031-01-01"}, "holds no observation"),
        ({"validation": 30}, "a share of the record"),
        ({"measures": {"own": max}}, "which is better"),
        ({"limits": 0.2}, "two columns"),
        ({"parameters": {"a": [1, np.nan]}}, "Run 1 has no value of 'a'"),
    ],
)
def test_bad_options_are_refused(line, table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.glue.run(line, table, **options)
