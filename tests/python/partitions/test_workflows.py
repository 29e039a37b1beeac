"""A folder or a Dask data frame gives what the same table gives in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import residlens as rl
from national import national_table, write_by_site

QUICK = {"lags": 0, "trials": 1, "clusters": 2, "algorithm": "kmeans", "drivers": ["rain", "air_temp", "area"]}


def untidy_table():
    """Eleven sites. Two have no observations, and two others a stuck gauge and codes for no value."""
    table = national_table(11, days=500)
    table["area"] = np.repeat(np.arange(11.0) ** 2, 500)
    table.loc[4500:, "observed"] = np.nan
    for start in (600, 3100):
        table.loc[start : start + 59, "observed"] = table["observed"][start]
    table.loc[[5, 2010, 2020], "observed"] = -9999
    table.loc[1200, "simulated"] = np.nan
    return table


TABLE = untidy_table()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_by_site((part for _, part in TABLE.groupby("site")), tmp_path_factory.mktemp("sites"))


@pytest.fixture(scope="module")
def whole():
    return rl.diagnose(TABLE, **QUICK)


def written(folder):
    return pd.read_parquet(folder).sort_values(["site", "time"], ignore_index=True)


def assert_rows_written(folder, rows):
    expected = rows.astype({"site": "string"}).reset_index(drop=True)
    assert_frame_equal(written(folder), expected, check_dtype=False)


def assert_same_diagnosis(found, expected):
    for name in ("site_scores", "site_symptoms", "symptoms", "site_importance", "sites", "other_scores", "regimes"):
        assert_frame_equal(getattr(found, name), getattr(expected, name), obj=name)
    assert_frame_equal(found.suspect, expected.suspect)
    assert_series_equal(found.importance, expected.importance)
    assert (found.left_out, found.p_value) == (expected.left_out, expected.p_value)


def test_a_small_folder_is_diagnosed_as_in_memory(folder, whole, tmp_path):
    found = rl.diagnose(folder, output=tmp_path / "rows", **QUICK)
    assert_same_diagnosis(found, whole)
    assert_frame_equal(found.table(), whole.table())
    assert found.sampled is None and sorted(found.notes) == sorted(whole.notes)
    assert_rows_written(tmp_path / "rows", whole.table())


def test_a_large_table_is_learned_from_a_sample_and_measured_at_every_site(folder, whole, little_memory, tmp_path):
    found, in_memory = rl.diagnose(folder, output=tmp_path / "rows", **QUICK), rl.diagnose(TABLE, **QUICK)
    assert len(found.sampled) == 4 and set(found.rows["site"]) == set(found.sampled)
    assert "all 11 sites" in found.notes[0] and "random sample of 4" in found.notes[0]
    assert_same_diagnosis(found, in_memory)
    assert_rows_written(tmp_path / "rows", in_memory.table())

    # What owes nothing to the sample is as if the table had been worked on whole.
    assert_frame_equal(found.site_scores, whole.site_scores)
    assert_frame_equal(found.suspect, whole.suspect)
    assert_series_equal(
        found.other_scores["with suspect observations"], whole.other_scores["with suspect observations"]
    )
    assert (found.left_out, found.row_count) == (whole.left_out, len(whole.rows))
    assert set(whole.notes) <= set(found.notes)
    assert_series_equal(found.sites["area"], whole.sites["area"])
    assert found.sites["symptom"].iloc[[3, 7]].tolist() == ["timing", "scale"]

    # In memory, every row is kept, in its place.
    assert_frame_equal(in_memory.rows.iloc[:, :5], whole.rows.iloc[:, :5])
    assert_frame_equal(in_memory.values[["rain", "site"]], whole.values[["rain", "site"]])
    np.testing.assert_allclose(in_memory.baseline + in_memory.contributions.sum(axis=1), in_memory.predicted)
    unseen = in_memory.rows[~in_memory.rows["site"].isin(found.sampled)]
    left = (unseen["residual"] - unseen["predicted"]).abs().groupby(unseen["site"], observed=True).sum()
    assert (left / unseen["residual"].abs().groupby(unseen["site"], observed=True).sum()).max() < 0.95

    loaded = rl.load(found.save(tmp_path / "d.rlens"))
    assert_frame_equal(loaded.predict(TABLE), in_memory.predict(TABLE))


def test_a_site_outside_the_sample_keeps_its_own_bias(little_memory):
    rng = np.random.default_rng(0)
    table = TABLE[["time", "site", "rain", "air_temp"]].assign(observed=15 + rng.normal(size=len(TABLE)))
    bias = np.repeat(np.linspace(-2, 2, 11), 500)
    table["simulated"] = table["observed"] + bias + (table["air_temp"] > 15) + rng.normal(0, 0.1, len(table))
    found = rl.diagnose(table, lags=0, trials=1, clusters=2, algorithm="kmeans")
    assert found.sampled
    for predicted in (found.predicted, found.predict(table)["predicted"]):
        assert (predicted - found.rows["residual"]).groupby(table["site"]).mean().abs().max() < 0.15


@pytest.mark.parametrize("options", [{}, {"models": ["simulated", "revised", "rain"], "transform": "log"}])
def test_a_comparison_in_batches_is_the_one_in_memory(folder, whole, little_memory, tmp_path, options):
    options = options | {"periods": {"spring": "Mar-May", "never": "1970"}, "diagnosis": whole}
    found, expected = rl.compare(folder, output=tmp_path / "rows", **options), rl.compare(TABLE, **options)
    for name, value in vars(expected).items():
        if isinstance(value, pd.DataFrame) and name != "rows":
            assert_frame_equal(getattr(found, name), value, obj=name, rtol=1e-7)
    assert (found.left_out, found.row_count) == (expected.left_out, len(expected.rows))
    assert set(expected.notes) < set(found.notes) and found.rows["site"].nunique() == 4
    assert_rows_written(tmp_path / "rows", expected.rows)


def test_a_dask_frame_may_cut_sites_anywhere(little_memory):
    shuffled = dd.from_pandas(TABLE.sample(frac=1, random_state=0, ignore_index=True), npartitions=3)
    assert_frame_equal(rl.compare(shuffled).sites, rl.compare(TABLE).sites)
    by_index = dd.from_pandas(TABLE.set_index("site"), npartitions=4)
    assert_frame_equal(rl.compare(by_index).overall, rl.compare(TABLE).overall)


def test_a_diagnosis_predicts_a_folder(folder, whole, little_memory, tmp_path):
    assert whole.predict(folder, output=tmp_path / "new")["written"] == len(TABLE)
    assert_frame_equal(written(tmp_path / "new")[["predicted", "regime"]], whole.predict(TABLE))
    with pytest.raises(rl.ResidlensError, match="Give output="):
        whole.predict(folder)
    with pytest.raises(rl.ResidlensError, match="output= is for a folder"):
        whole.predict(TABLE, output=tmp_path / "new")


def test_a_correction_predicts_a_folder_from_the_command_line(folder, little_memory, cli, tmp_path):
    corrector = rl.correct(TABLE[:1500], drivers=["rain", "air_temp"], learner="ridge")
    status, out, err = cli("predict", corrector.save(tmp_path / "c.rlens"), folder, "-o", tmp_path / "new")
    assert status == 0 and "Wrote 5,500 rows" in out and "4,000 rows at a site that was not in training" in out, err
    expected = corrector.predict(TABLE)
    assert_frame_equal(written(tmp_path / "new")[expected.columns], expected, check_dtype=False)


def test_a_given_model_needs_the_whole_table(folder, little_memory):
    with pytest.raises(rl.ResidlensError, match="need the whole table"):
        rl.diagnose(folder, preset="paper")


def test_the_commands_take_a_folder(folder, little_memory, cli, tmp_path):
    for verb, options in (("compare", ()), ("diagnose", ("--lags", 0, "--trials", 1, "--drivers", "rain,air_temp"))):
        status, _, err = cli(verb, folder, "-o", tmp_path / verb, *options)
        assert status == 0, err
        assert written(tmp_path / verb / "rows")["site"].nunique() == 9
        assert "01013500" in (tmp_path / verb / "sites.csv").read_text()
        assert "random sample of 4" in (tmp_path / verb / "report.html").read_text()
        assert not (tmp_path / verb / "rows.csv").exists()
    assert "does not apply to a folder" in cli("compare", folder, "--wide", "pairs", "-o", tmp_path / "no")[2]
