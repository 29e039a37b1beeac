"""Files on the command line."""

import json

import numpy as np
import pandas as pd


def test_check_shows_the_join_the_overlap_and_the_gaps_and_writes_nothing(cli, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gauge = saved("Day;Q\n01.02.2020;1,5\n02.02.2020;-999\n03.02.2020;2,5\n07.02.2020;3,5\n", "gauge.csv")
    model = saved("time,Qsim,rain\n" + "".join(f"2020-02-0{1 + h // 24} {h % 24}:00,2,{h}\n" for h in range(72)))
    status, _, err = cli("check", gauge, model)
    assert status == 1
    assert "gauge.csv" in err and "--date-order dmy" in err
    options = ["--observed", "Q", "--simulated", "Qsim", "--time", "Day", "--how", "rain=max"]
    status, out, _ = cli("check", model, gauge, *options, "--date-order", "gauge.csv=dmy")
    assert status == 0
    for line in ("1 sentinel value", "the max over each calendar day", "Overlap: 2 of 4 rows", "longest is 4 days"):
        assert line in out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gauge.csv", "run.csv"]


def test_each_file_may_have_its_own_zone(cli, saved):
    gauge, model = saved("time,observed\n2020-01-01 01:00,1\n", "a.csv"), saved("time,simulated\n2020-01-01 00:00,7\n")
    status, out, _ = cli("check", gauge, model, "--zone", "Europe/Berlin", "--zone", "run.csv=UTC")
    assert (status, "Overlap: 1 of 1 rows" in out) == (0, True)


def test_the_names_given_for_the_times_still_work_once_they_are_one_column(cli, saved):
    path = saved("a,b,c,observed,simulated\n2020,1,13,1,2\n2020,1,14,2,2\n")
    for files in ([path], [path, saved("Date,rain\n2020-01-13,1\n", "rain.csv")]):
        assert (
            "from 2020-01-13 00:00:00 to 2020-01-14" in cli("check", *files, "--time", "a,b,c")[1].split("Overlap")[1]
        )


def test_check_describes_a_table_that_lacks_roles_or_times(cli, saved):
    assert "name one with --simulated" in cli("check", saved("time,observed\n1,2\n2,3\n"))[1]
    assert "No times were found" in cli("check", saved("comid,slope\n1,0.1\n"))[1]


def test_an_untidy_pair_of_files_gives_the_diagnosis_of_the_clean_one(cli, tmp_path):
    random = np.random.default_rng(0)
    run = pd.DataFrame(random.normal(size=(150, 3)).round(3), columns=["observed", "air", "wind"])
    run.insert(1, "simulated", (run["observed"] + run["air"]).round(3) + random.integers(-4, 5, 150) / 8)
    run = run.round(3).set_axis(pd.date_range("2020-01-01", periods=150, freq="h", name="time"))
    run.to_csv(tmp_path / "clean.csv")
    text = run[["observed"]].rename_axis("Date").to_csv(sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    (tmp_path / "gauge.txt").write_text(f"Pegel Süd\n\n{text}\nEnde\n", encoding="cp1252", newline="\r\n")
    run.drop(columns="observed").to_excel(tmp_path / "model.xlsx")
    untidy = [tmp_path / "gauge.txt", tmp_path / "model.xlsx", "--time", "Date", "--date-order", "dmy"]
    for name, inputs in (("a", [tmp_path / "clean.csv"]), ("b", untidy)):
        assert cli("diagnose", *inputs, "--trials", 2, "-o", tmp_path / name)[0] == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / name / "rows.csv") for name in "ab"))
    assert len({json.loads((tmp_path / name / "summary.json").read_text())["skill"] for name in "ab"}) == 1


def test_an_output_under_a_file_is_refused_before_anything_is_read(cli, saved):
    status, _, err = cli("diagnose", "absent.csv", "-o", saved("x") / "out")
    assert (status, "run.csv' is a file" in err) == (1, True)
