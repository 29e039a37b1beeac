import numpy as np
import pandas as pd
import pytest

import residlens as rl

# awk starts in a millisecond. The program reads a from its parameter file, and c from its arguments.
PROGRAM = """BEGIN { FS = ","; getline a < "set.txt"; if (a == 7) { print "too steep"; exit 2 }; if (a == 8) exit 0
                     while (a == 9) system("sleep 600"); print "time,stage,flow" > "out.csv" }
NR > 1 { printf "%s,0,%.17g\\n", $1, a * $3 + c > "out.csv" }
"""


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.awk").write_text(PROGRAM)
    (tmp_path / "set.txt.tpl").write_text("{{a}}\n")
    usual = {"template": "set.txt.tpl", "input": "in.csv", "output": "out.csv", "column": "flow"}
    return lambda line="awk -v c={{c}} -f line.awk in.csv", **options: rl.glue.command(line, **usual | options)


def test_a_program_gives_the_functions_scores(made, line, table, tmp_path, cli):
    expected = rl.glue.run(line, table, n=8)
    runs = rl.glue.run(made(), table, n=8, ranges=line.ranges, workers=2)
    np.testing.assert_allclose(runs.scores, expected.scores, rtol=1e-12)
    assert {path.name for path in tmp_path.iterdir()} == {"line.awk", "set.txt.tpl"}
    assert rl.load(runs.save("runs"))._sources[0].model is None

    table.to_csv("table.csv", index=False)
    (tmp_path / "ranges.csv").write_text("parameter,min,max\na,0,4\nc,-2,4\n")
    options = "--template set.txt.tpl --model-input in.csv --model-output out.csv:flow --range ranges.csv -n 8"
    assert cli("glue", "table.csv", "--command", "awk -v c={{c}} -f line.awk in.csv", *options.split())[0] == 0
    np.testing.assert_allclose(pd.read_csv("residlens-output/runs.csv")["nse"], expected.scores["nse"])


def test_a_program_that_stops_or_hangs_fails_and_an_old_output_never_counts(made, table, tmp_path):
    (tmp_path / "setup").mkdir()
    table.assign(flow=table["observed"]).to_csv(tmp_path / "setup" / "out.csv")
    runs = rl.glue.run(made(files="setup"), table, parameters={"a": [2, 7, 8, 9], "c": 1}, timeout=3)
    assert runs.failures.tolist() == [
        "the command ended with exit status 2. It last said: too steep",
        "the command wrote no 'out.csv'",
        "no result within the timeout of 3 s",
    ]


def test_values_fit_fixed_fields_and_other_bytes_are_kept(tmp_path):
    (tmp_path / "t").write_bytes(b"\xb0 {x}\r\n{{k:6.2f}}{{ n :3d}}\r\n")
    model = rl.glue.command(["cp", "in", tmp_path / "seen; $HOME"], template={"in": tmp_path / "t"}, output="in")
    with pytest.raises(rl.ResidlensError, match="too wide"):
        model({"k": 1000, "n": 1}, pd.DataFrame())
    with pytest.raises(rl.ResidlensError):
        model({"k": 1 / 3, "n": 2.2}, pd.DataFrame())
    assert (tmp_path / "seen; $HOME").read_bytes() == b"\xb0 {x}\r\n  0.33  2\r\n"


def test_a_checkpoint_is_tied_to_the_program(made, table, tmp_path):
    job = {"parameters": {"a": 1, "c": 1}, "checkpoint": "work"}
    assert rl.glue.run(made(), table, **job).scores.equals(rl.glue.run(made(), table, **job).scores)
    (tmp_path / "line.awk").write_text(PROGRAM.replace("== 7", "== 6"))
    with pytest.raises(rl.ResidlensError, match="model's code"):
        rl.glue.run(made(), table, **job)


def test_new_forcing_is_refused_where_it_would_not_reach_the_program(made, table):
    table.to_csv("in.csv", index=False)
    ensemble = rl.glue.run(made(input=None), table, parameters={"a": 2, "c": 1}).behavioural()
    with pytest.raises(rl.ResidlensError, match="not given the table"):
        ensemble.quantiles(table=table.assign(x=0.0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"line": "./absent"}, "was not found"),
        ({"line": "line.awk"}, "may not be run"),
        ({"line": "awk -f line.awk < in.csv"}, "without a shell"),
        ({"line": "awk -f line.awk in.csv"}, r"no place for 'c'\. Write \{\{c\}\}"),
        ({"line": "awk {{cc}}"}, "Did you mean 'c'"),
        ({"output": "../out.csv"}, "within the run's own folder"),
        ({"template": "absent.tpl"}, "no such file"),
        ({"column": None}, "Choose one with column="),
    ],
)
def test_a_fault_in_the_setup_is_named(made, table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.glue.run(made(**options), table, parameters={"a": 1, "c": 1})
