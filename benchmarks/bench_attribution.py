"""How often a diagnosis is right, on generated faults. Cases: default, noise, paper."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import planted
import residlens as rl
from residlens.diagnosis.checks import supporting_checks
from residlens.diagnosis.structure import look_for_pattern
from residlens.features.inputs import Inputs, learn_coding
from residlens.stats.margin import mean_margins
from residlens.table.contract import prepare
from timing import data_folder

PAPER = {"preset": "paper", "lags": 8, "trials": 4, "folds": 3, "repeats": 1, "trees": 200}


def driver_sets() -> dict[str, Callable[[int], pd.DataFrame]]:
    real = rl.read_table(data_folder() / "runs/hflux_outlet.csv").drop(columns=["observed", "simulated"])
    return {"generated drivers": planted.weather, "hflux_outlet's drivers": lambda seed: real}


def one_fault(case: planted.Planted, options: dict[str, Any]) -> dict[str, float]:
    d, (name, error) = rl.diagnose(case.table, **options), next(case.errors.items())
    low, high = d.importance_interval.loc[name]
    return {
        "structured": d.structured,
        "first": d.importance.index[0] == name,
        "correlation": np.nan_to_num(d.contributions[name].corr(error)),
        "interval covers": low <= (error - error.mean()).abs().mean() <= high,
        "false pair": bool(d.pair),
    }


def two_faults(case: planted.Planted, options: dict[str, Any]) -> float:
    labels = rl.diagnose(case.table, **options).clusters
    return adjusted_rand_score(case.regimes, labels) if len(labels) else 0.0


def faults(recipe: str, options: dict[str, Any]) -> None:
    for title, drivers in driver_sets().items():
        one = pd.DataFrame([one_fault(planted.one_fault(drivers(seed), seed), options) for seed in range(60)])
        two = [two_faults(planted.two_faults(drivers(seed), seed), options) for seed in range(30)]
        means = ", ".join(f"{name} {mean:.3f}" for name, mean in one.mean().items())
        lowest = f"lowest correlation {one['correlation'].min():.3f}, under 0.9 in {sum(one['correlation'] < 0.9)}"
        print(f"{recipe}, {title}, 60 tables: {means}; {lowest}", flush=True)
        print(
            f"{recipe}, {title}, 30 tables with two faults: ARI {np.mean(two):.3f}, lowest {min(two):.3f}", flush=True
        )


def on_noise(table: pd.DataFrame) -> dict[str, bool]:
    run = prepare(table)
    inputs = Inputs(run, learn_coding(run))
    return {
        "structured": look_for_pattern(inputs, 0).found,
        "F-test significant": supporting_checks(inputs, 0).f_p_value < 0.05,
        "bias claimed": abs(run.residual.mean()) > mean_margins(run.residual[:, None], run.tick, dated=True)[0],
    }


def noise() -> None:
    for title, drivers in driver_sets().items():
        for memory in (0.8, 0.95, 0.99):
            calls = pd.DataFrame([on_noise(planted.noise_only(drivers(seed), seed, memory)) for seed in range(100)])
            shares = ", ".join(f"{name} {share:.1%}" for name, share in calls.mean().items())
            print(f"AR(1) noise {memory}, {title}, 100 tables: {shares}", flush=True)


CASES = {"default": lambda: faults("default", {}), "noise": noise, "paper": lambda: faults("paper", PAPER)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
