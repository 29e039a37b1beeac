"""The report, the figures and the command line."""

import json
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import planted
import residlens as rl

AWKWARD = "<img src=x> $a_b^$ `c`"


def test_every_kind_of_figure_draws_on_the_users_axes(diagnosis):
    for kind in diagnosis.plot_kinds():
        figure, ax = plt.subplots()
        assert diagnosis.plot(kind, ax=ax).figure is figure
        assert any(panel.has_data() for panel in figure.axes if panel.get_visible()), kind
        plt.close(figure)


def test_figures_show_the_results_own_numbers(diagnosis):
    bars = diagnosis.plot("importance").patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], diagnosis.importance)
    np.testing.assert_allclose(diagnosis.plot("series").lines[0].get_ydata(), diagnosis.rows["observed"])
    with pytest.raises(rl.ResidlensError, match="regime must be"):
        diagnosis.plot("regime", regime=40)


@pytest.fixture(scope="module")
def awkward_report(tmp_path_factory):
    table = planted.one_fault(planted.weather(27, 300), 27).table.rename(columns={"wind": AWKWARD})
    table = pd.concat([table.assign(site=site) for site in ("=1+1", "$<b>$")]).assign(time=lambda t: t.index)
    return rl.diagnose(table, trials=1).report(tmp_path_factory.mktemp("report") / "report.html")


def test_names_stay_text_and_nothing_is_fetched(awkward_report):
    html = awkward_report.read_text()
    assert "goes most with &lt;img src=x&gt; $a_b^$ `c`" in html and "<img src=x>" not in html
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', html))


def test_the_command_line_gives_pythons_result(cli, faulty, diagnosis, tmp_path):
    faulty.table.to_parquet(tmp_path / "run.parquet")
    status, out, _ = cli("diagnose", tmp_path / "run.parquet", "-o", tmp_path / "out")
    assert status == 0 and "holds a pattern" in out
    rows, summary = pd.read_csv(tmp_path / "out/rows.csv"), json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["structured"] and summary["importance"] == pytest.approx(dict(diagnosis.importance))
    np.testing.assert_allclose(rows["contribution_wind"], diagnosis.contributions["wind"], atol=1e-12)
    assert list(rows["regime"]) == list(diagnosis.clusters)


def test_bad_input_gets_one_message_and_no_output(cli, faulty, tmp_path):
    faulty.table.to_csv(tmp_path / "run.csv", index=False)
    status, _, err = cli("diagnose", tmp_path / "run.csv", "--drivers", "wnd", "-o", tmp_path / "out")
    assert status == 1 and "Did you mean 'wind'" in err and "Traceback" not in err
    assert not (tmp_path / "out").exists()


def test_help_imports_no_numerical_library():
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "residlens", "--help"], capture_output=True, text=True
    )
    imported = {line.rsplit("|")[-1].strip() for line in traced.stderr.splitlines()}
    assert "diagnose" in traced.stdout and "typer" in imported
    assert not imported & {"numpy", "pandas", "scipy", "numba", "sklearn", "xgboost", "matplotlib", "pyarrow"}


@pytest.mark.parametrize(
    ("name", "rows", "leader"),
    [
        ("hflux_outlet", 1409, "shortwave"),
        ("hflux_loggers", 43679, "shortwave"),
        ("sntemp_delaware", 3558, "season"),
        ("glm_mendota_surface", 647, "season"),
        ("glm_mendota_depths", 13543, "depth"),
        ("sacsma_camels", 11049, None),
        ("air2water_superior", 6277, None),
        ("topmodel_hourly", 950, None),
    ],
)
def test_real_runs_need_no_option_but_the_site(cli, data, tmp_path, name, rows, leader):
    site = ["--site", "depth"] if name.endswith("depths") else []
    assert cli("diagnose", data / "runs" / f"{name}.csv", *site, "-o", tmp_path)[0] == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["rows"] == rows and leader in (None, next(iter(summary["importance"])))
