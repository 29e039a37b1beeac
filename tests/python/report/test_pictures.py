"""Figures that are drawn in several processes."""

import os
import sys
import warnings

import pytest

from residlens.errors import ResidlensError
from residlens.report import pictures
from residlens.report.page import Figure
from residlens.report.style import Plot


def drawn(paint):
    with pictures.drawing([Figure(number, Plot(paint, (1, 1)), "") for number in range(6)]) as found:
        return list(found)


def bar(number, ax):
    ax.bar(number, 1)


@pytest.fixture(autouse=True)
def _three_cores(monkeypatch):
    monkeypatch.setattr(pictures, "cores", lambda: 3)


@pytest.fixture(scope="module")
def expected():
    return [pictures.picture(Figure(number, Plot(bar, (1, 1)), "")) for number in range(6)]


def test_copies_draw_the_same_pictures_in_the_same_order(expected, tmp_path):
    def noted(number, ax):
        (tmp_path / str(os.getpid())).touch()
        bar(number, ax)

    assert drawn(noted) == expected and len(set(expected)) == 6
    assert len(list(tmp_path.iterdir())) > 1 or sys.platform != "linux"


def test_a_copy_that_dies_loses_nothing(expected):
    parent = os.getpid()
    assert drawn(lambda number, ax: bar(number, ax) if os.getpid() == parent else os._exit(1)) == expected


def test_errors_and_warnings_reach_the_user():
    def refusing(number, ax):
        if not number:
            raise ResidlensError("Not this one.")

    with pytest.raises(ResidlensError, match="Not this one"):
        drawn(refusing)
    with pytest.warns(UserWarning, match="Mind this one"):
        drawn(lambda number, ax: number or warnings.warn("Mind this one.", stacklevel=1))
