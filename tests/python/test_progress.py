import sys
import threading
import time
from types import ModuleType

import pytest

from residlens import progress


@pytest.fixture(autouse=True)
def _soon(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    monkeypatch.delenv("RESIDLENS_PROGRESS", raising=False)


def work(label="Reading {b}.csv", total=4):
    with progress.progress(label, total) as advance:
        time.sleep(0.11)  # longer than tqdm waits between drawings
        advance(3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("place", ["terminal", "notebook", "forced"])
def test_long_work_gets_a_bar_on_standard_error_which_is_then_cleared(place, monkeypatch, capsys):
    if place == "terminal":
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    elif place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    else:
        monkeypatch.setenv("RESIDLENS_PROGRESS", "1")
    work()
    out, err = capsys.readouterr()
    assert out == ""
    assert "Reading {b}.csv:  75%" in err
    assert err.split("\r")[-2].isspace()
    assert "\n" not in err


def test_a_log_gets_no_bar(capsys):
    work()
    assert capsys.readouterr() == ("", "")


def test_the_bar_can_be_turned_off(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("RESIDLENS_PROGRESS", "0")
    work()
    assert capsys.readouterr() == ("", "")


def test_short_work_is_quiet(monkeypatch, capsys):
    monkeypatch.setenv("RESIDLENS_PROGRESS", "1")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 3600)
    work()
    assert capsys.readouterr() == ("", "")


def test_only_the_main_threads_outermost_bar_is_drawn_and_it_starts_no_thread(monkeypatch, capsys):
    monkeypatch.setenv("RESIDLENS_PROGRESS", "1")
    before = set(threading.enumerate())
    with progress.progress("Outer", None) as advance:
        assert set(threading.enumerate()) <= before
        work("Inner")
        advance(1)
    other = threading.Thread(target=work, args=["Other"])
    other.start()
    other.join()
    err = capsys.readouterr().err
    assert ["Outer" in err, "Inner" in err, "Other" in err] == [True, False, False]
