"""Sites count alike, and a link to an attribute must hold on other sites. The rivers are generated."""

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from bench_sites import rivers
from residlens.diagnosis.links import attribute_links

QUICK = {"trials": 1, "lags": 0}


@pytest.fixture(scope="module")
def windy():
    table = rivers(100, 0.3, days=400)
    return table, rl.diagnose(table, **QUICK)


def test_a_fault_of_nine_small_rivers_is_not_hidden_by_a_large_one(windy):
    _, d = windy
    assert d.importance.index[0] == "wind" and "too high where wind is above" in d.findings()[0]
    assert d.sites["drivers"].drop("river 0").str.startswith("wind").all()
    assert "wind leads at 9 of 10 sites" in d.findings()[0]
    assert d.scores["nse"] == pytest.approx(d.site_scores["nse"].median())
    np.testing.assert_allclose(d.baseline + d.contributions.sum(axis=1), d.predicted)


def test_one_sites_units_change_no_ranking_or_regime(windy):
    table, d = windy
    table = table.copy()
    table.loc[table["site"] == "river 3", ["observed", "simulated"]] *= 1000
    again = rl.diagnose(table, **QUICK)
    np.testing.assert_allclose(again.importance / again.importance.sum(), d.importance / d.importance.sum(), atol=1e-6)
    assert again.clusters.equals(d.clusters) and again.p_value == d.p_value
    assert again.sites["group"].equals(d.sites["group"])


def test_a_new_site_is_predicted_at_its_own_size(windy):
    table, d = windy
    own = table[table["site"] == "river 3"].drop(columns="observed")
    small, large = (
        d.predict(own.assign(site="new", simulated=own["simulated"] * size))["predicted"] for size in (1, 50)
    )
    np.testing.assert_allclose(large, 50 * small)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    table = pd.concat(
        [rivers(seed, 0, 500).assign(site=lambda t, seed=seed: t["site"] + "ab"[seed]) for seed in (0, 1)]
    )
    rng, sites = np.random.default_rng(0), table["site"].unique()
    attributes = pd.DataFrame({"site": sites, "aridity": np.tile([0.4, 0.9], 10) + rng.uniform(0, 0.1, 20)})
    attributes = attributes.assign(
        slope=rng.uniform(size=20), gauge_lon=rng.uniform(size=20), gauge_lat=rng.uniform(size=20)
    )
    table["simulated"] *= np.where(table["site"].isin(sites[1::2]), 1.3, 1)
    return table, attributes, rl.diagnose(table, attributes=attributes, **QUICK)


def test_sites_that_are_wrong_alike_are_a_group_with_its_attribute(survey):
    _, attributes, d = survey
    (group,) = d.site_groups.query("error == 'scale'").itertuples()
    assert set(d.sites.index[d.sites["group"] == group.Index]) == set(attributes["site"][1::2])
    assert group.rule.startswith("aridity above") and group.size == pytest.approx(1.3, abs=0.03)
    assert set(d.site_links["attribute"]) == {"aridity"}
    assert any("10 sites, mostly with aridity above" in text for text in d.findings())


def test_a_column_that_is_constant_within_sites_is_an_attribute(survey):
    table, attributes, _ = survey
    d = rl.diagnose(table.merge(attributes[["site", "aridity"]]), **QUICK)
    assert "aridity" not in d.contributions and set(d.site_links["attribute"]) == {"aridity"}


def test_the_command_writes_the_sites_and_the_report_opens_with_them(cli, survey, tmp_path):
    table, attributes, d = survey
    table.to_parquet(tmp_path / "run.parquet")
    attributes.to_csv(tmp_path / "sites.txt", index=False)
    options = ["--attributes", tmp_path / "sites.txt", "--trials", 1, "--lags", 0, "-o", tmp_path / "out"]
    assert cli("diagnose", tmp_path / "run.parquet", *options)[0] == 0
    sites = pd.read_csv(tmp_path / "out/sites.csv", index_col="site")
    np.testing.assert_allclose(sites["scale_size"], d.site_symptoms.xs("scale", level="symptom")["size"][sites.index])
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("The scores of the sites") < page.index("Where the sites are") < page.index("The record at")


def test_opposite_biases_do_not_cancel():
    table = rivers(101, 0, 400).query("site in ['river 1', 'river 2']")
    d = rl.diagnose(
        table.assign(simulated=table["simulated"] * np.where(table["site"] == "river 1", 0.56, 1.66)), **QUICK
    )
    text = " ".join(d.findings())
    assert "too high at site river 2" in text and "too low at site river 1" in text and "told from zero" not in text


def test_shuffled_attributes_are_seldom_linked():
    rng = np.random.default_rng(0)
    draws = [[pd.DataFrame(rng.normal(size=(30, 6))).add_prefix(name) for name in "ae"] for _ in range(40)]
    assert sum(len(attribute_links(*draw, 0)) > 0 for draw in draws) <= 5  # the 99th percentile at a true 5%
