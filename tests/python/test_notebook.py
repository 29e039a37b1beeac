"""How plots and progress bars behave in a notebook, with stand-ins for its kernel and its plotting backend."""

import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import matplotlib.pyplot as plt
import pytest

import residlens as rl
from residlens import progress

# Like Jupyter's inline backend, it turns on interactive mode when it is loaded. Without that, no figure is shown.
BACKEND = """
import matplotlib
from matplotlib.backends.backend_agg import FigureCanvas
matplotlib.interactive(True)
"""
FIRST_PLOT = """
import matplotlib
from residlens.report.style import Plot, draw
draw(Plot(lambda result, ax: None), None)
print(matplotlib.is_interactive(), matplotlib.rcParams["font.size"] == matplotlib.rcParamsDefault["font.size"])
"""


def test_the_first_plot_does_not_stop_later_ones_from_showing(tmp_path):
    (tmp_path / "inline.py").write_text(BACKEND)
    environment = os.environ | {"MPLBACKEND": "module://inline"}
    shown = subprocess.check_output([sys.executable, "-c", FIRST_PLOT], cwd=tmp_path, env=environment, text=True)
    assert shown.split() == ["True", "True"]


def test_a_plot_that_is_refused_leaves_no_empty_figure():
    result = rl.compare(rl.demo.case_study().assign(revised=0.0))
    with pytest.raises(rl.ResidlensError, match="no site"):
        result.plot(site="nowhere")
    assert plt.get_fignums() == []


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)
    monkeypatch.delenv("RESIDLENS_PROGRESS", raising=False)


def test_a_notebook_gets_one_bar_that_is_updated_and_then_cleared(at_once, monkeypatch, capsys):
    display = Mock()
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with progress.progress("Reading <b>.csv", 4) as advance:
        advance(1)
        advance(2)
    (first,), (second, last) = display.call_args_list, display.return_value.update.call_args_list
    assert first.args[0]["text/html"] == 'Reading &lt;b&gt;.csv <progress value="1" max="4"></progress>'
    assert second.args[0]["text/plain"] == "Reading <b>.csv: 75%"
    assert last.args[0] == {"text/html": "", "text/plain": ""}
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_its_bar_on_standard_error(at_once, monkeypatch, capsys):
    monkeypatch.setenv("RESIDLENS_PROGRESS", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Reading [b]", 4) as advance:
        advance(1)
        advance(2)
    out, err = capsys.readouterr()
    assert out == ""
    assert "Reading [b]" in err
    assert "75%" in err
