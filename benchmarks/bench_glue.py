"""GLUE on ten years of the Leaf River. Run whole, or name cases: speed, quantiles, memory, workers, failures."""

import ctypes
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import pandas as pd

import residlens as rl
from timing import data_folder, in_new_process, line, timed


def ten_years() -> pd.DataFrame:
    return pd.read_csv(data_folder() / "catchment" / "leaf_river.csv", parse_dates=["time"]).head(3652)


@numba.njit(parallel=True)
def plain_loop(
    sets: np.ndarray, rain: np.ndarray, pet: np.ndarray, observed: np.ndarray, warmup: int, skip_dry: bool
) -> np.ndarray:
    """The peer: one set after another on each thread, with the library's pow, giving NSE alone."""
    errors = np.zeros(len(sets))
    for run in numba.prange(len(sets)):
        cmax, b, share, slow_rate, quick_rate = sets[run]
        smax, soil, slow, quick, squared = cmax / (b + 1), 0.0, 0.0, np.zeros(3), 0.0
        for day in range(len(rain)):
            runoff = 0.0
            if rain[day] > 0 or not skip_dry:
                critical = min(cmax * (1 - max(1 - soil / smax, 0.0) ** (1 / (b + 1))) + rain[day], cmax)
                wetter = smax * (1 - (1 - critical / cmax) ** (b + 1))
                runoff, soil = rain[day] - (wetter - soil), wetter
            soil -= min(soil, pet[day] * soil / smax)
            slow, water = slow + (1 - share) * runoff, share * runoff
            for tank in range(3):
                quick[tank] += water
                water = quick_rate * quick[tank]
                quick[tank] -= water
            if day >= warmup:
                squared += (water + slow_rate * slow - observed[day]) ** 2
            slow -= slow_rate * slow
        errors[run] = squared
    return 1 - errors / (observed[warmup:].var() * (len(rain) - warmup))


def speed() -> None:
    table, n = ten_years(), 50_000
    rl.glue.run(rl.models.pdm, table, n=1)
    ours, runs = timed(lambda: rl.glue.run(rl.models.pdm, table, n=n), 2)
    sets, series = runs.parameters.to_numpy().copy(), [table[name].to_numpy() for name in ("rain", "pet", "observed")]
    plain_loop(sets[:2], *series, 365, False)
    for peer, skip_dry in (("plain threaded loop", False), ("the same, skipping dry days' powers", True)):
        theirs, nse = timed(lambda skip_dry=skip_dry: plain_loop(sets, *series, 365, skip_dry))
        apart = np.abs(nse - runs.scores["nse"]).max()
        agreement = f"{n / ours:,.0f} sets a second, NSE apart by {apart:.1g}, best {nse.max():.3f}"
        line("50,000 sets", ours, peer, theirs, goal=3, agreement=agreement, agrees=apart < 1e-6)


def quantiles() -> None:
    random, levels = np.random.default_rng(0), [0.05, 0.5, 0.95]
    rl.glue.weighted_quantiles([1, 2], [1, 2], levels)
    for runs, times in ((200, 3652), (5000, 3652), (100_000, 100)):
        values, weights = random.lognormal(size=(runs, times)), random.random(runs)
        ours, found = timed(lambda v=values, w=weights: rl.glue.weighted_quantiles(v, w, levels), 2)
        theirs, expected = timed(
            lambda v=values, w=weights: np.quantile(v, levels, axis=0, weights=w, method="inverted_cdf"), 2
        )
        same = np.array_equal(found, expected)
        line(
            f"quantiles of {runs:,} x {times:,}", ours, "numpy", theirs, goal=2, agreement=f"equal: {same}", agrees=same
        )


def memory() -> None:
    code = """
import time, residlens as rl
from bench_glue import ten_years
start = time.perf_counter()
runs = rl.glue.run(rl.models.pdm, ten_years(), n=1_000_000)
middle = time.perf_counter()
ensemble = runs.behavioural("nse", 0)
ensemble.quantiles([0.05, 0.5, 0.95])
print(f"runs {middle - start:.1f} s, bounds of {len(ensemble):,} behavioural sets {time.perf_counter() - middle:.1f} s")
"""
    printed, peak = in_new_process(code)
    print(f"a million sets: {printed}, peak {peak:.2f} GiB (goal 2, {'met' if peak <= 2 else 'MISSED'})")


def tank(parameters: dict[str, float], table: pd.DataFrame) -> np.ndarray:
    return parameters["k"] * table["rain"].to_numpy()


def slow_models(folder: Path, table: pd.DataFrame) -> dict[str, object]:
    """The same model three ways. Each keeps a core busy for about 50 ms a run."""

    def in_python(parameters: dict[str, float], table: pd.DataFrame) -> np.ndarray:
        end = time.process_time() + 0.05
        while time.process_time() < end:
            pass
        return tank(parameters, table)

    in_r = "function(p, t) { cpu <- \\() sum(proc.time()[1:2]); e <- cpu() + 0.05; while (cpu() < e) {}; p$k * t$rain }"
    table["rain"].to_csv(folder / "rain.txt", index=False, header=False)
    awk = 'BEGIN { for (i = 0; i < 1.5e6; i++) s += i; print "flow" > "out.csv" } { print k * $1 > "out.csv" }'
    program = rl.glue.command(["awk", "-v", "k={{k}}", awk, folder / "rain.txt"], output="out.csv")
    return {"Python": in_python, "R": rl.r.function(in_r), "a command": program}


def workers() -> None:
    table, ranges = ten_years(), {"k": (0.1, 1)}

    def against_one_process(case: str, model: object, n: int, goal: float) -> None:
        rl.glue.run(model, table, ranges=ranges, n=2, workers=0)
        ours, runs = timed(lambda: rl.glue.run(model, table, ranges=ranges, n=n, workers=2))
        theirs, alone = timed(lambda: rl.glue.run(model, table, ranges=ranges, n=n, workers=0))
        same = runs.scores.equals(alone.scores) and not runs.failed
        line(case, ours, "no workers", theirs, goal=goal, agreement=f"equal scores: {same}", agrees=same)

    against_one_process("1,000 runs of microseconds", tank, 1000, 0.5)
    with tempfile.TemporaryDirectory() as folder:
        for name, model in slow_models(Path(folder), table).items():
            against_one_process(f"150 runs of 50 ms, in {name}", model, 150, 1.7)


def failures() -> None:
    table, sets = ten_years(), rl.glue.sample({"k": (0.1, 1), "fate": (0, 1)}, n=200)

    def in_python(parameters: dict[str, float], table: pd.DataFrame) -> np.ndarray:
        if parameters["fate"] < 0.05:
            ctypes.CDLL(None).exit(0)
        time.sleep(600 * (parameters["fate"] < 0.1))
        return tank(parameters, table)

    in_r = "function(p, t) { if (p$fate < 0.05) tools::pskill(Sys.getpid(), 11L); Sys.sleep(600 * (p$fate < 0.1)); "
    awk = (
        'BEGIN { if (fate < 0.05) exit 2; if (fate < 0.1) system("sleep 600"); print "flow" > "out.csv" } '
        'NR > 1 { printf "%.17g\\n", k * $2 > "out.csv" }'
    )
    arguments = ["awk", "-F,", "-v", "k={{k}}", "-v", "fate={{fate}}", awk, "in.csv"]
    models = {
        "Python": in_python,
        "R": rl.r.function(in_r + "p$k * t$rain }"),
        "a command": rl.glue.command(arguments, output="out.csv", input="in.csv"),
    }
    table = table[["time", "rain", "observed"]].head(365)
    sound, doomed = rl.glue.run(tank, table, parameters=sets).scores, sets.index[sets["fate"] < 0.1]
    for name, model in models.items():
        runs = rl.glue.run(model, table, parameters=sets, timeout=1)
        apart = (runs.scores - sound).drop(doomed).abs().max(skipna=False).max(skipna=False)
        right = runs.failures.index.equals(doomed)
        print(f"{name}: {runs.failed} of 200 failed (those planted: {right}); other scores moved by {apart:.1g}")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (speed, quantiles, memory, workers, failures)}
    for name in sys.argv[1:] or cases:
        cases[name]()
