"""No output of an earlier command stays beside a new one, and no other file is ever removed."""

import json

import pytest

from residlens.cli.outputs import check_folder, clearing_earlier_outputs
from residlens.storage.atomic import replacing


def write(folder, *names, inputs=()):
    with clearing_earlier_outputs():
        for place in {folder, *((folder / name).parent for name in names if name.startswith("comparison"))}:
            check_folder(place, inputs)
        for name in names:
            with replacing(folder / name) as scratch:
                scratch.write_text(name)


def held(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*")}


def test_a_second_command_leaves_nothing_of_the_first(cli, tmp_path):
    write(out := tmp_path / "out", "report.html", "diagnosis.html", "rows.csv", "comparison/report.html")
    (tmp_path / "in.csv").write_text("k,lik\n1,1\n2,3\n")
    assert cli("glue", "--runs", tmp_path / "in.csv", "-o", out)[::2] == (0, "")
    assert held(out) == {"report.html", "summary.json", "result.rlens", "runs.csv"}
    write(out, "report.html")
    assert held(out) == {"report.html"}


def test_the_users_files_edits_inputs_and_checkpoints_stay(tmp_path, capsys):
    parts = ["work/runs-000001-00000001.rlens", "runs-000001-00000001.rlens"]
    write(tmp_path, "report.html", "edited.csv", "runs.rlens", *parts)
    for name in ("edited.csv", "diagnosis.html"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, "report.html", inputs=[tmp_path / "runs.rlens"])
    assert held(tmp_path) == {"report.html", "edited.csv", "diagnosis.html", "runs.rlens", "work", *parts}
    assert "'edited.csv'" in capsys.readouterr().err


def test_a_command_that_fails_before_its_report_removes_nothing(tmp_path):
    write(tmp_path, "report.html", "rows.csv")
    write(tmp_path, "runs.rlens")
    assert held(tmp_path) == {"report.html", "rows.csv", "runs.rlens"}
    write(tmp_path, "report.html")
    assert held(tmp_path) == {"report.html"}


@pytest.mark.parametrize("text", [None, "", "[1]"])
def test_without_a_list_likely_leftovers_are_named(tmp_path, capsys, text):
    (tmp_path / "diagnosis.html").write_text("old")
    if text is not None:
        (tmp_path / ".residlens-outputs.json").write_text(text)
    write(tmp_path, "report.html")
    assert ("'diagnosis.html'" in capsys.readouterr().err, "diagnosis.html" in held(tmp_path)) == (True, True)


def test_a_list_reaches_nothing_outside_its_folder(tmp_path):
    write(out := tmp_path / "out", "report.html", "rows.csv")
    (out / "rows.csv").rename(tmp_path / "rows.csv")
    digest = json.loads((listed := out / ".residlens-outputs.json").read_text())["rows.csv"]
    listed.write_text(json.dumps({"../rows.csv": digest, str(tmp_path / "rows.csv"): digest}))
    write(out, "report.html")
    assert (tmp_path / "rows.csv").exists()
