"""Crossing between R and Python, and an imported gbm. The timings are taken in R, by bench_r.R, on generated data."""

import os
import subprocess
import sys
from pathlib import Path

from timing import line

if __name__ == "__main__":
    here = Path(__file__).parent
    command = ["Rscript", here / "bench_r.R", here.parent, *(sys.argv[1:] or ["columns", "gbm"])]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"RETICULATE_PYTHON": sys.executable})
    for row in printed.splitlines():
        case, ours, peer, theirs, goal, agreement, agrees = row.split("\t")
        line(case, float(ours), peer, float(theirs), goal=float(goal), agreement=agreement, agrees=agrees == "TRUE")
