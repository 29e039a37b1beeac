import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import residlens as rl
from residlens.storage.atomic import refuse_overwriting, replacing, replacing_all


@pytest.fixture
def earlier(tmp_path):
    paths = [tmp_path / "report.html", tmp_path / "rows.csv"]
    for path in paths:
        path.write_text("old")
    return paths


def contents(folder):
    return [path.read_text() for path in sorted(folder.iterdir())]


def write_new(paths):
    with replacing_all(paths) as scratches:
        for scratch in scratches:
            scratch.write_text("new")


def in_new_process(paths, body):
    start = "import os, resource, signal, sys\nfrom residlens.storage.atomic import replacing_all\n"
    code = f"{start}with replacing_all(sys.argv[1:]) as (first, second):\n first.write_text('new')\n {body}"
    return subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)


def test_files_are_replaced_together_and_keep_their_mode(earlier, tmp_path):
    earlier[0].chmod(0o640)
    write_new(earlier)
    assert contents(tmp_path) == ["new", "new"]
    assert earlier[0].stat().st_mode & 0o777 == 0o640


def test_ctrl_c_while_writing_leaves_the_earlier_files_and_no_scratch(earlier, tmp_path):
    assert "KeyboardInterrupt" in in_new_process(earlier, "signal.default_int_handler(signal.SIGINT, None)").stderr
    assert contents(tmp_path) == ["old", "old"]


def test_ctrl_c_between_two_moves_leaves_one_whole_set(earlier, tmp_path, monkeypatch):
    def move_then_interrupt(scratch, target):
        monkeypatch.undo()
        scratch.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", move_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_new(earlier)
    assert contents(tmp_path) == ["new", "new"]


def test_a_killed_process_leaves_the_earlier_files(earlier):
    assert in_new_process(earlier, "os.kill(os.getpid(), signal.SIGKILL)").returncode == -signal.SIGKILL
    assert [path.read_text() for path in earlier] == ["old", "old"]


def test_a_write_that_the_system_cuts_short_leaves_the_earlier_files(earlier, tmp_path):
    ended = in_new_process(earlier, "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)); second.write_text('x' * 99)")
    assert "ResidlensError: Cannot write" in ended.stderr
    assert contents(tmp_path) == ["old", "old"]


def test_a_disk_that_fills_at_the_last_flush_replaces_nothing(earlier, tmp_path, monkeypatch):
    flushed = []

    def flush(file):
        flushed.append(file)
        if len(flushed) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", flush)
    with pytest.raises(rl.ResidlensError, match=r"No space left on device\. Free some space"):
        write_new(earlier)
    assert contents(tmp_path) == ["old", "old"]


def test_an_error_names_the_output_and_not_its_scratch_file(earlier):
    with pytest.raises(rl.ResidlensError, match=r"/report\.html'"), replacing(earlier[0]) as outer, replacing(outer):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_places_that_cannot_hold_a_file_are_refused(earlier, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe", earlier[0] / "inside", tmp_path / ("x" * 300)):
        with pytest.raises(rl.ResidlensError, match="Cannot write"):
            write_new([path])


def test_an_input_is_not_overwritten_under_another_name(earlier, tmp_path):
    (tmp_path / "link").symlink_to(earlier[1])
    refuse_overwriting([earlier[1]], [earlier[0], tmp_path / "new.csv"])
    for output in (tmp_path / "link", tmp_path / "absent" / ".." / "rows.csv"):
        with pytest.raises(rl.ResidlensError, match="is also an input"):
            refuse_overwriting([earlier[1]], [output])
