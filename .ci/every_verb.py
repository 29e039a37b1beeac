"""Run every verb of the command line on small generated files. `make test-lowest` runs it on the oldest libraries.

A verb with no case fails the run. The cases run in order, so that one may read what an earlier one wrote.
To run only some verbs, name them as arguments.
"""

import io
import pkgutil
import sys
import tempfile
import traceback
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from distributed import LocalCluster

from residlens.cli import main, verbs

CASES = [
    "demo -o demo",
    "check run.csv",
    "check run.parquet",
    "check run.xlsx",
    "check run.nc",
    "diagnose run.csv --drivers rain,air_temp --trials 2 -o diagnosis",
    "diagnose flows.csv weather.nc --trials 2 -o joined",
    "compare run.xlsx --after revised -o comparison",
    "correct run.parquet --drivers rain,air_temp -o correction",
    "correct short.csv --drivers rain,air_temp --learner mlp,rvm,gp -o learners",
    "predict correction run.nc -o corrected.csv",
    "correct run.parquet --drivers rain,air_temp --horizons 1,3 -o forecaster",
    "forecast forecaster run.csv -o forecast.csv",
    "explain trees.json run.csv -o explanation",
    "glue catchment.csv -n 200 --top 0.2 -o glue",
    "glue catchment.csv -n 200 --top 0.2 --scheduler {scheduler} -o glue-on-dask",
    "locate glue/result.rlens -o location",
    "rating gaugings.csv --id site --width 10 --slope 0.001 -o rating",
    "regionalise reaches.csv --target n --id site --trials 2 -o regionalisation",
    "predict regionalisation reaches.parquet -o predicted.parquet",
]


def write_inputs() -> None:
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=400)
    run = pd.MultiIndex.from_product([["upper", "lower"], days], names=["site", "time"]).to_frame(index=False)
    run["rain"] = rng.exponential(6, len(run)) * (rng.random(len(run)) < 0.4)
    run["air_temp"] = 10 - 8 * np.cos(run["time"].dt.dayofyear / 58) + rng.normal(0, 3, len(run))
    run["simulated"] = 1 + run["rain"].ewm(halflife=4).mean()
    run["revised"] = run["simulated"] + 0.8 * (run["air_temp"] > 15)
    run["observed"] = run["revised"] + rng.normal(0, 0.1, len(run))
    run.to_csv("run.csv", index=False)
    run[run["time"] < days[80]].to_csv("short.csv", index=False)
    run.to_parquet("run.parquet")
    run.to_excel("run.xlsx", index=False)
    grid = run.set_index(["time", "site"]).to_xarray()
    grid.to_netcdf("run.nc")
    grid[["rain", "air_temp"]].to_netcdf("weather.nc")
    run[["time", "site", "observed", "simulated"]].to_csv("flows.csv", index=False)
    run.head(len(days))[["time", "site", "observed", "rain"]].assign(pet=0.5).to_csv("catchment.csv", index=False)
    xgboost.train({}, xgboost.DMatrix(run[["rain", "air_temp"]], run["observed"]), 5).save_model("trees.json")

    stage = rng.uniform(0.2, 2, 40)
    gaugings = pd.DataFrame({"site": ["upper", "lower"] * 20, "stage": stage, "flow": 9 * stage**1.6})
    gaugings.to_csv("gaugings.csv", index=False)
    reaches = pd.DataFrame(rng.lognormal([-5, 2], 1, (150, 2)), columns=["slope", "area"])
    reaches["site"] = [f"reach {number}" for number in reaches.index]
    reaches["n"] = (0.2 * reaches["slope"] ** 0.2 * rng.lognormal(0, 0.1, len(reaches))).head(120)
    reaches.to_csv("reaches.csv", index=False)
    reaches.to_parquet("reaches.parquet")


def succeeds(case: str) -> bool:
    arguments = case.split()
    try:
        with redirect_stdout(io.StringIO()) as printed:
            main(arguments)
    except SystemExit as ended:
        return not ended.code and (Path(arguments[-1]).exists() if "-o" in arguments else bool(printed.getvalue()))
    except Exception:
        traceback.print_exc()
    return False


if __name__ == "__main__":
    if untried := {verb.name for verb in pkgutil.iter_modules(verbs.__path__)} - {case.split()[0] for case in CASES}:
        sys.exit(f"Add a case to {__file__} for: {', '.join(sorted(untried))}")
    chosen, failed = [case for case in CASES if case.split()[0] in sys.argv[1:] or not sys.argv[1:]], 0
    cluster = LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), cluster:
        write_inputs()
        for case in chosen:
            passed = succeeds(case.format(scheduler=cluster.scheduler_address))
            print("ok    " if passed else "FAILED", case, flush=True)
            failed += not passed
    sys.exit(failed > 0)
