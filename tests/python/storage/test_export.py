import csv
import json

import numpy as np
import pandas as pd

import residlens as rl
from residlens.storage.export import write_csv, write_json

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)"]
PLAIN = ["<b>x</b>", "$x^2$", "`x`", 'a,"b"', "007", "-5", "-1e-05", "Süd"]


def test_a_spreadsheet_finds_no_formula_and_the_reader_finds_the_labels(tmp_path):
    labels = FORMULAS + PLAIN
    frame = pd.DataFrame({"site": labels, "=name": pd.Categorical(labels), "value": -0.1 * np.arange(len(labels))})
    write_csv(frame, tmp_path / "rows.csv")
    header, *rows = csv.reader((tmp_path / "rows.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["site", "'=name", "value"]
    assert [row[0] for row in rows] == [row[1] for row in rows] == [f"'{text}" for text in FORMULAS] + PLAIN
    assert rl.read_table(tmp_path / "rows.csv").to_dict("list") == frame.to_dict("list")


def test_appended_rows_gaps_and_zoned_times_read_back(tmp_path):
    times = pd.date_range("2020-10-25", periods=5, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times, "site": ["a", None, "c", "d", "e"], "x": [1.5, 2, np.nan, 4, 5]})
    write_csv(frame[:2], tmp_path / "rows.csv")
    write_csv(frame[2:], tmp_path / "rows.csv", append=True)
    pd.testing.assert_frame_equal(rl.read_table(tmp_path / "rows.csv"), frame, check_dtype=False)


def test_a_summary_is_strict_json(tmp_path):
    table = pd.DataFrame({"n": [np.int64(2)], "when": [pd.NaT]}, pd.Index(["é"], name="site"))
    write_json({"skill": np.float32("nan"), "limits": (1, np.inf), "table": table}, tmp_path / "summary.json")
    written = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))
    assert written == {"skill": None, "limits": [1, None], "table": [{"site": "é", "n": 2, "when": None}]}
