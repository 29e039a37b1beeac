"""The benchmarks' measure of memory."""

import runpy
from pathlib import Path

in_new_process = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "timing.py"))["in_new_process"]


def test_peak_memory_is_the_new_process_own():
    ballast = b"x" * 2**28
    printed, peak = in_new_process("print('one'); print(len(b'x' * 2**26))")
    assert printed == f"one\n{2**26}"
    assert 1 / 16 < peak < 1 / 8 < len(ballast) / 2**30
