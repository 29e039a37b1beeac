import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import residlens as rl


def test_the_map_shows_each_sites_error_at_its_place(fitted_network):
    before, after = (ax.collections[0] for ax in fitted_network.plot("map").figure.axes[1:3])
    np.testing.assert_allclose(before.get_offsets(), [[8, 47], [8.2, 47.2], [8.3, 47.45]])
    np.testing.assert_allclose(after.get_array(), fitted_network.site_scores.query("method == 'corrected'")["mae"])


def test_a_map_needs_coordinates(fitted):
    with pytest.raises(rl.ResidlensError, match="no coordinates"):
        fitted.plot("map")


def test_refits_scatter_around_each_learners_score(fitted_network):
    refits = fitted_network.bootstrap(4)
    assert refits.shape == (4, 3)
    assert (refits.std() > 0).all()
    np.testing.assert_allclose(refits.median(), fitted_network.scores.loc[refits.columns, "rmse"], rtol=0.35)


def test_the_command_line_corrects_and_predicts_as_python_does(cli, network, tmp_path):
    network[:800].rename(columns={"time": "day"}).to_csv(tmp_path / "run.csv", index=False)
    network[800:].rename(columns={"time": "day"}).drop(columns="observed").to_csv(tmp_path / "new.csv", index=False)
    status, out, _ = cli("correct", tmp_path / "run.csv", "--time", "day", "--learner", "ridge", "-o", tmp_path / "out")
    assert status == 0
    assert "later period" in out
    assert len(pd.read_csv(tmp_path / "out/rows.csv")) == 800
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count("<img") == 6

    assert cli("predict", tmp_path / "out", tmp_path / "new.csv", "--level", 0.8, "-o", tmp_path / "p.csv")[0] == 0
    found, columns = pd.read_csv(tmp_path / "p.csv"), ["corrected", "lower", "upper"]
    assert list(found.columns[1:6]) == ["site", "simulated", *columns]
    expected = rl.correct(network[:800], learner="ridge")
    np.testing.assert_allclose(found[columns], expected.predict(network[800:], level=0.8)[columns], rtol=1e-6)
    scores = json.loads((tmp_path / "out/summary.json").read_text())["scores"]
    np.testing.assert_allclose([row["rmse"] for row in scores], expected.scores["rmse"], rtol=1e-6)


def test_predict_names_what_is_wrong_and_writes_nothing(cli, fitted, table, tmp_path):
    saved, rows = fitted.save(tmp_path / "saved"), tmp_path / "new.csv"
    table.drop(columns="rain").to_csv(rows, index=False)
    for arguments, message in [
        ((saved, rows, "-o", tmp_path / "p.csv"), "lacks 'rain'"),
        ((saved, rows, "-o", rows), "also an input"),
        ((rows, rows, "-o", tmp_path / "p.csv"), "not a file saved by residlens"),
        ((fitted.roles.save(tmp_path / "roles"), rows, "-o", tmp_path / "p.csv"), "does not predict"),
    ]:
        status, _, err = cli("predict", *arguments)
        assert status == 1
        assert message in err
    assert not (tmp_path / "p.csv").exists()


def test_each_panel_of_the_series_names_its_site(fitted_network):
    panels = [ax for ax in fitted_network.plot("series").figure.axes if ax.get_visible()]
    assert [ax.get_title("right") for ax in panels] == ["site a", "site c", "site d"]
    assert [ax.get_ylabel() for ax in panels] == ["", "observed", ""]
    assert fitted_network.plot("series", site="c").get_title("right") == "site c"


def test_a_site_with_one_row_does_not_push_a_well_observed_one_off_the_plot(fitted_network, monkeypatch):
    monkeypatch.setattr("residlens.report.correction.plots._MOST_SITES", 2)
    scores = fitted_network.site_scores
    scores = scores.assign(rows=scores["rows"].where(scores["site"] != "d", 1))  # d has the largest RMSE
    shown = replace(fitted_network, site_scores=scores).plot("sites").get_xticklabels()
    assert [text.get_text() for text in shown] == ["a", "c"]


def test_the_report_fits_nothing(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("residlens.correction.committee._fit", None)
    assert "Intervals" in replace(fitted).report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_findings_say_what_got_worse_and_when_a_plain_correction_did_better(fitted):
    scores = fitted.scores.copy()
    scores.loc["corrected", "kge"] = scores.loc["uncorrected", "kge"] - 0.1
    scores.loc["bias removal", "ratio"] = scores.loc["corrected", "ratio"] / 2
    said = " ".join(replace(fitted, scores=scores).findings())
    assert "So the KGE gets worse" in said and "which is better" in said
    assert "worse" not in " ".join(fitted.findings()) and "which is better" not in str(fitted)
