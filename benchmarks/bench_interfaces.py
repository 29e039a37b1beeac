"""Whole jobs in a new process, from a CSV file to a report and a saved result, through each interface.

python bench_interfaces.py [VERB ...]            each interface, at the usual size and ten times it
python bench_interfaces.py --release CHECKOUT    two commands, side by side with a checkout of the last release
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import planted
import residlens as rl
import roughness
from timing import in_new_process, timed

# verb: the usual number of rows (for glue, of sets), the call in Python, in R, and the command's options
JOBS = {
    "diagnose": (5_000, "rl.diagnose(t)", "diagnose(t)", ""),
    "compare": (5_000, "rl.compare(t)", "compare(t)", ""),
    "correct": (5_000, "rl.correct(t)", "correct(t)", ""),
    "glue": (
        20_000,
        "rl.glue.run(rl.models.pdm, t, n={size}).behavioural('nse', 0.5)",
        "behavioural(glue_run(pdm, t, n = {size}), 'nse', 0.5)",
        "-n {size} --threshold 0.5",
    ),
    "regionalise": (500, "rl.regionalise(t, target='n')", "regionalise(t, target = 'n')", "--target n"),
}
GOALS = {"diagnose": 2, "correct": 3}  # times as fast as the release


def table_for(verb: str, size: int) -> pd.DataFrame:
    rng = np.random.default_rng(808)
    if verb == "regionalise":
        reaches = roughness.generated_reaches(size, regions=18, seed=808)
        return reaches.assign(n=roughness.with_noise(roughness.bent_law(reaches)))
    if verb == "glue":
        rain = rng.exponential(12, 3650) * (rng.random(3650) < 0.35)
        table = pd.DataFrame({"time": pd.date_range("2001-01-01", periods=3650), "rain": rain, "pet": 2.5})
        truth = {"cmax": 180, "b": 0.5, "quick_share": 0.7, "slow_rate": 0.02, "quick_rate": 0.5}
        return table.assign(observed=rl.models.pdm(truth, table) * rng.lognormal(0, 0.15, 3650))
    case = planted.one_fault(planted.weather(808, size), 808)
    revised = case.table["simulated"] - case.errors.iloc[:, 0]
    return case.table.assign(revised=revised) if verb == "compare" else case.table


def commands(verb: str, size: int) -> dict[str, list[str]]:
    in_python, in_r, options = (text.format(size=size) for text in JOBS[verb][1:])
    python = f"import residlens as rl; t = rl.read_table('t.csv'); x = {in_python}; x.report('r.html'); x.save('x')"
    r = f"library(residlens); t <- read_table('t.csv'); x <- {in_r}; report(x, 'r.html'); save_result(x, 'x')"
    return {
        "command": [sys.executable, "-m", "residlens", verb, "t.csv", *options.split()],
        "Python": [sys.executable, "-c", python],
        "R": ["Rscript", "-e", r],
    }


def run(command: list[str], folder: str, **environment: str) -> str:
    code = f"""
import os, subprocess, time
start = time.perf_counter()
subprocess.run({command!r}, cwd={folder!r}, env=os.environ | {environment!r}, check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start)"""
    seconds, peak = in_new_process(code)
    return f"{float(seconds):.1f} s, {peak:.2f} GiB"


def beside_the_release(checkout: Path) -> None:
    """Both are run once on fewer rows first, so that bytecode and kernels are cached as in an installed package."""
    sources = {"release": checkout.resolve() / "python", "ours": Path(__file__).resolve().parents[1] / "python"}
    if not (sources["release"] / "residlens").is_dir():
        raise SystemExit(f"{checkout} is not a checkout of residlens.")
    cached = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def job(side: str, verb: str, size: int) -> tuple[float, float]:
        command = [sys.executable, "-m", "residlens", verb, f"{size}.csv", "-o", f"{side}-{verb}"]
        before, environment = os.times(), cached | {"PYTHONPATH": str(sources[side])}
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
        return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])

    with tempfile.TemporaryDirectory() as folder:
        for size in (400, 5_000):
            table_for("diagnose", size).to_csv(Path(folder) / f"{size}.csv", index=False)
        for verb, goal in GOALS.items():
            for side in sources:
                job(side, verb, 400)
            times = [[job(side, verb, 5_000) for side in sources] for _ in range(2 if verb == "diagnose" else 1)]
            (theirs, their_cpu), (ours, our_cpu) = np.min(times, axis=0)
            size = (Path(folder) / f"ours-{verb}" / "report.html").stat().st_size / 1e6
            print(
                f"residlens {verb}, 5,000 rows: ours {ours:.2f} s, the release {theirs:.2f} s, {theirs / ours:.2f}x "
                f"(goal {goal}x, {'met' if theirs / ours >= goal else 'MISSED'}); CPU {our_cpu:.1f} s against "
                f"{their_cpu:.1f} s; a report of {size:.1f} MB",
                flush=True,
            )


def main(verbs: list[str]) -> None:
    helping, _ = timed(lambda: subprocess.run([sys.executable, "-m", "residlens", "--help"], capture_output=True), 3)
    print(f"residlens --help: {helping:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(__file__).parents[1]
        subprocess.run(["R", "CMD", "INSTALL", "--no-docs", "-l", folder, root], check=True, capture_output=True)
        os.environ["R_LIBS"] = folder
        for verb in verbs:
            for size in (JOBS[verb][0], 10 * JOBS[verb][0]):
                table_for(verb, size).to_csv(Path(folder) / "t.csv", index=False)
                ways, cache = commands(verb, size), str(Path(folder) / f"kernels-{verb}")
                if size == JOBS[verb][0]:
                    print(f"{verb}, first ever call: {run(ways['command'], folder, NUMBA_CACHE_DIR=cache)}")
                    run(ways["R"], folder, NUMBA_CACHE_DIR=cache)  # R's copy of the engine compiles its own kernels.
                times = [f"{name} {run(command, folder, NUMBA_CACHE_DIR=cache)}" for name, command in ways.items()]
                print(f"{verb}, {size:,}: {'; '.join(times)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verbs", nargs="*", default=list(JOBS))
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    asked = parser.parse_args()
    beside_the_release(asked.release) if asked.release else main(asked.verbs)
