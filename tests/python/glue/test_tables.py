import numpy as np
import pandas as pd
import pytest

import residlens as rl

FILE = pd.DataFrame(
    {
        "k": [1, 2, 3, 4],
        "m": [5, 6, 7, 8],
        "lik1": [0.1, 0.2, 0.7, None],
        "lik2": [1, 0, 1, None],
        "peak": [30, 10, 20, 99],
    }
)


def test_simulations_in_either_layout_give_the_runs_own_results(line, table, runs, tmp_path):
    values = np.array([line(row, table) for row in runs.parameters.to_dict("records")])
    wide = pd.DataFrame(values.T).assign(time=table["time"])[::-1]
    wide.to_csv(tmp_path / "wide.csv", index=False)
    runs.parameters.to_csv(tmp_path / "sets.csv")
    layouts = [(values, table), (tmp_path / "wide.csv", table), (wide.assign(observed=table["observed"]), None)]
    for simulations, observations in layouts:
        read = rl.glue.from_tables(tmp_path / "sets.csv", simulations=simulations, table=observations)
        np.testing.assert_allclose(read.scores, runs.scores)
        np.testing.assert_allclose(read.behavioural().quantiles().sort_index(), runs.behavioural().quantiles())
    unobserved = rl.glue.from_tables(runs.parameters, runs.scores["nse"], values).behavioural()
    np.testing.assert_array_equal(unobserved.quantiles(), runs.behavioural().quantiles())
    with pytest.raises(rl.ResidlensError, match="Transpose"):
        rl.glue.from_tables(runs.parameters, simulations=values.T, table=table)


def test_tables_are_matched_by_their_run_labels():
    sets = {"run": ["x", "y"], "k": [1, 2]}
    assert rl.glue.from_tables(sets, {"run": ["y", "x"], "nse": [0.9, 0.1]}).best() == "y"
    with pytest.raises(rl.ResidlensError, match="Run x has parameters but no scores"):
        rl.glue.from_tables(sets, {"run": ["y", "z"], "nse": [0.9, 0.1]})


@pytest.mark.parametrize("row_names", [False, True])
@pytest.mark.parametrize("groups", [{}, {"parameters": 2.0, "likelihoods": 2.0}, {"likelihoods": ["lik1", "lik2"]}])
def test_one_file_gives_quantiles_by_index(tmp_path, groups, row_names):
    FILE.to_csv(tmp_path / "runs.csv", index=row_names)
    runs = rl.glue.read_runs(tmp_path / "runs.csv", **groups)
    assert (list(runs.parameters), runs.failed) == (["k", "m"], 1)
    peak = runs.distribution(1, 1)
    assert (peak.lower, peak.median, peak.upper, peak.mean) == pytest.approx((10, 20, 30, 19))
    assert list(runs.distribution(2, "k").quantiles([0.4, 0.6])) == [1, 3]


def test_an_index_out_of_range_lists_the_choices():
    with pytest.raises(rl.ResidlensError, match="'lik1', 'lik2', must be a whole number from 1 to 2"):
        rl.glue.read_runs(FILE).transform(0, "norm")


def test_numbered_runs_are_matched_by_number_not_by_place(table):
    sets = {"k": [1, 2, 3]}
    assert rl.glue.from_tables(sets, {"run": [3, 1, 2], "nse": [0.9, 0.1, 0.2]}).best() == 2
    shifts = {"sim3": 0, "sim1": 2, "sim2": 1}
    wide = table[["time"]].assign(**{name: table["observed"] + shift for name, shift in shifts.items()})
    np.testing.assert_allclose(rl.glue.from_tables(sets, simulations=wide, table=table).scores["rmse"], [2, 1, 0])
    with pytest.raises(rl.ResidlensError, match="numbered out of order"):
        rl.glue.from_tables(sets, {"run": [30, 10, 20], "nse": [0.9, 0.1, 0.2]})


def test_dates_in_the_header_are_matched_to_the_tables_rows(table, tmp_path):
    values = pd.DataFrame([table["observed"].to_numpy() + shift for shift in (1, 2)], columns=table["time"].dt.date)
    values.iloc[:, ::-1].to_csv(tmp_path / "runs.csv", index=False)
    runs = rl.glue.from_tables({"k": [1, 2]}, simulations=tmp_path / "runs.csv", table=table)
    np.testing.assert_allclose(runs.scores["rmse"], [1, 2])


def test_codes_and_masked_values_never_enter_the_bounds(table):
    values = table["observed"].to_numpy() + np.array([[0.1], [0.2], [0.3]])
    values[0, -1] = -9999
    for given in (values, np.ma.masked_equal(values, -9999)):
        peaks = {"peak": [5, 6, -9999]}
        ensemble = rl.glue.from_tables(
            {"k": [1, 2, 3]}, None, given, table=table, variables=peaks, validation=0.3
        ).behavioural()
        np.testing.assert_allclose(ensemble.bounds["lowest"], table["observed"] + 0.2)
        assert (ensemble.distribution("peak").lower, ensemble.distribution("peak").left_out) == (6, 1)


def test_given_scores_are_not_passed_off_as_held_out(table):
    values = np.tile(table["observed"], (2, 1))
    runs = rl.glue.from_tables({"k": [1, 2]}, {"lik": [1, 2]}, values, table=table, validation=0.3)
    assert "it is no test" in " ".join(runs.behavioural().findings())
