import re
from pathlib import Path

import pandas as pd

import residlens as rl


def test_a_seed_gives_one_weather():
    pd.testing.assert_frame_equal(rl.demo.case_study(1), rl.demo.case_study(1.0))
    assert not rl.demo.case_study(1).equals(rl.demo.case_study(2))


def test_the_demo_finds_the_cold_afternoons_and_each_mend_helps_where_it_should(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("demo")
    folder = tmp_path / "residlens-demo"
    assert status == 0
    quoted = re.findall(r"^> (.+)", (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert quoted and [line for line in quoted if line not in " ".join(out.split())] == []
    for text in (
        out,
        *(
            (folder / name).read_text(encoding="utf-8")
            for name in ("report.html", "location/report.html", "comparison/report.html")
        ),
    ):
        assert "generated, not measured" in text
    regimes = rl.load(folder / "result.rlens").regimes
    cold = regimes["share_of_error"].idxmax()
    assert 12 < regimes.loc[cold, "peak_hour"] < 17
    assert regimes.loc[cold, "mean_residual"] < -0.5

    location = rl.load(folder / "location/result.rlens")
    first = location.processes.iloc[0]
    assert (location.verdict, location.holds) == ("structure", True)
    assert list(first[["part", "direction", "when", "same_as"]]) == [
        "shade",
        "lower",
        "from 13:00 to 16:00",
        "shortwave",
    ]
    assert location.regimes.set_index(["regime", "change"]).loc[(cold, "shade with hour"), "share"] > 0.9

    mended = folder / "comparison/mended.csv"
    assert cli("compare", mended, "--after", "shade_mended", "--diagnosis", folder, "-o", "shade")[0] == 0
    assert rl.load("shade/result.rlens").regimes.loc[cold, "verdict"] == "better"
    night = rl.compare(rl.read_table(mended), after="canopy_mended", periods="21:00-06:00").periods
    assert list(night["verdict"]) == ["better"]
