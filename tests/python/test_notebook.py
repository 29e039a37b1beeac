"""How plots behave in a notebook, with a stand-in for its plotting backend."""

import os
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

import residlens as rl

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
