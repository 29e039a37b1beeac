"""Names and labels that look like markup, mathematics or formulas stay text in every output."""

import csv
import html

import numpy as np
import pandas as pd
import pytest

import residlens as rl

SITES = ["<script>x</script>", "$x^$ \\frac", "=1+1", "`a` {{7*7}}"]
SITE, OBSERVED, SIMULATED, REVISED, SUN = "=site$a_$", "$obs^$<u>", "$sim_$<u>", "=new$^$", "<b>sun$^$</b>"


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 4 * 120
    sun, simulated = rng.normal(size=(2, rows))
    observed = simulated + 2 * (sun > 0.5) + rng.normal(0, 0.2, rows)
    columns = {SITE: SITES * 120, SUN: sun, SIMULATED: simulated, OBSERVED: observed, REVISED: simulated + sun}
    return pd.DataFrame({"time": pd.date_range("2020", periods=120, freq="h").repeat(4), **columns})


@pytest.mark.parametrize(
    "arguments",
    [
        ("diagnose", "--simulated", SIMULATED, "--drivers", SUN, "--lags", 0, "--trials", 1),
        ("correct", "--simulated", SIMULATED, "--drivers", SUN, "--learner", "ridge"),
        ("compare", "--before", SIMULATED, "--after", REVISED),
    ],
    ids=lambda arguments: arguments[0],
)
def test_names_and_labels_stay_text(cli, table, tmp_path, arguments):
    table.to_csv(tmp_path / "run.csv", index=False)
    # A label that reached a figure as mathematics would not parse, and the verb would fail.
    assert cli(*arguments, tmp_path / "run.csv", "--observed", OBSERVED, "--site", SITE, "-o", tmp_path / "out")[0] == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert not any(tag in page for tag in ("<script>x", "<u>", "<b>sun"))
    assert all(name in html.unescape(page) for name in (*SITES, OBSERVED, SIMULATED))
    with (tmp_path / "out/rows.csv").open(encoding="utf-8-sig") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("name", ["sun", "é"])
def test_utf8_full_of_symbols_is_not_taken_for_another_encoding(tmp_path, name):
    rng = np.random.default_rng(0)
    for rows in (40, 240, 960):
        columns = {SITE: np.repeat(SITES, rows // 4), f"<b>{name}$^$</b>": rng.normal(size=rows)}
        columns |= {"`w`$\\q$": rng.choice(["$a_$", "<i>", "=2"], rows), OBSERVED: rng.normal(size=rows)}
        pd.DataFrame({"time": pd.date_range("2020", periods=rows, freq="h"), **columns}).to_csv(
            tmp_path / "run.csv", index=False
        )
        read = rl.read_table(tmp_path / "run.csv")
        assert list(read.columns[1:]) == list(columns)
        assert read.attrs["notes"] == []
