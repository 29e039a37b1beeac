"""What every benchmark shares: timing, and one printed line for each comparison."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# A process's peak memory starts at that of its parent, so the code is run by a small process in between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-c", sys.argv[1]], check=True)
print("", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, sep="\\n", end="")
"""


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The shortest time of ``repeats`` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def line(case: str, ours: float, peer: str, theirs: float, *, goal: float, agreement: str, agrees: bool) -> None:
    """Print both times, their ratio beside its goal, and how well the results agree. Disagreement stops the run."""
    verdict = "met" if theirs / ours >= goal else "MISSED"
    times = f"ours {ours:.3g} s, {peer} {theirs:.3g} s"
    print(f"{case}: {times}, {theirs / ours:.1f}x (goal {goal:g}x, {verdict}); {agreement}", flush=True)
    if not agrees:
        raise SystemExit(f"{case}: the results do not agree")


def in_new_process(code: str) -> tuple[str, float]:
    """Run Python code alone, from the benchmarks' folder. Returns what it printed, and its peak memory in GiB."""
    ended = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, code], stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parent
    )
    if ended.returncode:
        raise SystemExit(f"This failed: {code}")
    printed, _, peak = ended.stdout.rpartition("\n")
    return printed.strip(), int(peak) / (2**30 if sys.platform == "darwin" else 2**20)


def data_folder() -> Path:
    """The folder of real public data."""
    if not os.environ.get("RESIDLENS_DATA"):
        raise SystemExit("This benchmark needs the real public data. Set RESIDLENS_DATA to its folder.")
    return Path(os.environ["RESIDLENS_DATA"]).resolve()
