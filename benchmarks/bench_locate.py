"""Does ``locate`` name faults that are known? The observations are generated, but for the case ``real``.

    python benchmarks/bench_locate.py [parameter plan process sound demo real speed] [--first SEED] [--tables N]

The method was developed on seeds below 1000.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import residlens as rl
import testbed
from testbed import LIMITS, PROCESSES, WARMUP, hbv
from timing import data_folder, timed


def located(found: testbed.Catchment, parameters: dict[str, float], planned: bool = False) -> Any:
    table = found.forcing.assign(observed=found.observed)
    if not planned:
        return rl.locate(hbv, table, parameters=parameters, ranges=LIMITS, warmup=WARMUP, workers=0)
    sets = rl.locate_plan(parameters, LIMITS)
    outputs = np.array([hbv(one, table) for one in sets.to_dict("records")])
    return rl.locate(None, table, parameters=sets, simulations=outputs, ranges=LIMITS, warmup=WARMUP)


def show(title: str, rows: list[dict]) -> None:
    frame = pd.DataFrame(rows).astype({name: float for name in rows[0] if name != "case"})
    means = pd.concat([frame, frame.assign(case="all")]).groupby("case", sort=False)
    print(f"\n{title}\n{means.mean().assign(tables=means.size()).round(2).to_string()}", flush=True)


def parameter(seeds: range, planned: bool = False) -> None:
    rows = []
    for name, seed in ((name, seed) for name in LIMITS for seed in seeds):
        found, parameters = testbed.wrong_parameter(seed, name)
        where = located(found, parameters, planned)
        first, row = where.parameters.index[0] == name, where.parameters.loc[name]
        covered = row["lower"] <= found.parameters[name] <= row["upper"]
        rows.append(
            {"case": name, "first": first, "and verdict": first and where.verdict == "parameter", "covered": covered}
            | {"a process too": where.processes["lead"].any(), "holds": bool(where.holds), "runs": where.runs}
        )
    show("One wrong parameter" + (", from the planned runs alone" if planned else ""), rows)


def plan(seeds: range) -> None:
    parameter(seeds, planned=True)
    sound(seeds, planned=True)


def process(seeds: range) -> None:
    for power, objective in ((0.5, "square roots"), (1, "flows")):
        rows = []
        for name, seed in ((name, seed) for name in PROCESSES for seed in seeds):
            found = testbed.missing_process(seed, name)
            where = located(found, testbed.calibrated(found, power))
            right, structure = where.processes["part"].isin(PROCESSES[name]), where.verdict == "structure"
            rows.append(
                {"case": name, "structure": structure, "first": right[0], "both": structure and right[0]}
                | {"among leads": (right & where.processes["lead"]).any(), "holds": bool(where.holds)}
                | {"runs": where.runs}
            )
        show(f"A missing process, after least squares on {objective}", rows)


def sound(seeds: range, planned: bool = False) -> None:
    rows = []
    for case, power in (("calibrated on square roots", 0.5), ("calibrated on flows", 1), ("true values", None)):
        for seed in range(seeds.start, seeds.start + 3 * len(seeds)):
            found = testbed.catchment(seed)
            verdict = located(found, testbed.calibrated(found, power) if power else found.parameters, planned).verdict
            rows.append({"case": case, "accused": verdict != "none", "of a parameter": verdict == "parameter"})
    show("A sound model with noisy rain" + (", from the planned runs alone" if planned else ""), rows)


def demo(seeds: range) -> None:
    rows = []
    for seed in seeds:
        where = rl.locate(rl.demo.model, rl.demo.case_study(seed), workers=0)
        first = where.processes.iloc[0]
        hours = [int(word[:2]) for word in first["when"].split()[1::2]] if first["condition"] == "hour" else [0, 0]
        right = (where.verdict, first["part"], first["direction"]) == ("structure", "shade", "lower")
        rows.append({"case": "demo", "shade, within 11:00-18:00": right and 11 <= hours[0] < hours[1] <= 18})
        rows[-1] |= {"holds": bool(where.holds), "runs": where.runs}
    show("The stream heat demo", rows)


def real(_: range) -> None:
    """PDM starts from the best of 5,000 sets by NSE, on all but the last quarter of the record."""
    many = rl.read_table(data_folder() / "many/gb_catchments.parquet").drop(columns=["simulated", "regional"])
    tables = {"Leaf River": rl.read_table(data_folder() / "catchment/leaf_river.csv")}
    tables |= {site: many[many["site"] == site] for site in many["site"].unique()[[5, 20, 35]]}
    for name, table in tables.items():
        runs = rl.glue.run(rl.models.pdm, table, n=5000, validation=0.25)
        print(f"\n{name}\n{rl.locate(runs.behavioural('nse', top=0.01))}", flush=True)


def speed(_: range) -> None:
    """The whole call, with the model's runs, against a diagnosis of the same ten years."""
    found = testbed.missing_process(0, "snow undercatch")
    parameters = testbed.calibrated(found)
    ours = timed(lambda: located(found, parameters), 2)[0]
    theirs = timed(lambda: rl.diagnose(found.table(hbv(parameters, found.forcing))), 2)[0]
    print(f"\nTen daily years: locate {ours:.2f} s, diagnose {theirs:.2f} s ({'met' if ours <= theirs else 'MISSED'})")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (parameter, plan, process, sound, demo, real, speed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--tables", type=int, default=20)
    asked = parser.parse_args()
    for case in asked.cases:
        cases[case](range(asked.first, asked.first + asked.tables))
