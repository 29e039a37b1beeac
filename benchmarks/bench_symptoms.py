"""How often a diagnosis names the planted symptom, on the test bed. Cases: single, pairs, sound, noise, snow."""

import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

import planted
import residlens as rl
import testbed
from faults import FAULTS, drift
from residlens.diagnosis.structure import look_for_pattern
from residlens.diagnosis.symptoms import find_symptoms
from residlens.features.inputs import Inputs, learn_coding
from residlens.stats.error_scale import learn_error_scale
from residlens.table.contract import prepare

TABLES = 20
FIRST_SEED = 2000  # The method was developed on lower seeds.


def symptoms(table: pd.DataFrame) -> pd.DataFrame:
    """``diagnose(table).symptoms``, without the later steps."""
    run = prepare(table)
    return find_symptoms(Inputs(run, learn_coding(run)), learn_error_scale(run), 0).table


def faulty(seed: int, *names: str) -> tuple[pd.DataFrame, list[float]]:
    catchment, rng, sizes = testbed.catchment(seed), np.random.default_rng([seed, 12]), []
    flow = testbed.hbv(catchment.parameters, catchment.forcing)
    for name in names:
        # A drift from the start is also a scale, and would hide or feign a second fault.
        flow, size = drift(flow, rng, (0.5,)) if name == "drift" and len(names) > 1 else FAULTS[name](flow, rng)
        sizes.append(size)
    return catchment.table(flow), sizes


def single() -> None:
    for name in FAULTS:
        rows = []
        for seed in range(FIRST_SEED, FIRST_SEED + 2 * TABLES):
            table, (size,) = faulty(seed, name)
            found = symptoms(table)
            own, others = found.loc[name], found.drop(name)
            rows.append(
                {
                    "first": found.index[0] == name and own["found"],
                    "another too": (others["found"] & (others["within"] != "the drift")).any(),
                    "miss": abs(own["size"] - size),
                    "covered": np.nan if np.isnan(size) else float(own["lower"] <= size <= own["upper"]),
                }
            )
        found = pd.DataFrame(rows)
        shares = ", ".join(f"{column} {found[column].mean():.1%}" for column in ("first", "another too", "covered"))
        print(
            f"{name}, {len(found)} tables: {shares}; "
            f"size off by {found['miss'].median():.3f}, at most {found['miss'].max():.3f}",
            flush=True,
        )


def pairs() -> None:
    both = {
        " + ".join(names): np.mean(
            [
                symptoms(faulty(seed, *names)[0])["found"][list(names)].all()
                for seed in range(FIRST_SEED, FIRST_SEED + TABLES)
            ]
        )
        for names in combinations(FAULTS, 2)
    }
    print(
        f"Pairs, {TABLES} tables each: both found in {np.mean(list(both.values())):.1%}",
        pd.Series(both).to_string(),
        sep="\n",
    )


def sound() -> None:
    called = [symptoms(faulty(seed)[0])["found"].any() for seed in range(FIRST_SEED, FIRST_SEED + 200)]
    print(f"A sound model with noisy rain, 200 tables: a symptom in {np.mean(called):.1%}", flush=True)


def noises(seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Generated noise on the true flow, and on a smooth series with drivers at 15 minutes."""
    catchment, rng = testbed.catchment(seed), np.random.default_rng([seed, 13])
    flow = testbed.hbv(catchment.parameters, catchment.weather)
    for memory in (0.0, 0.8, 0.98):
        noisy = flow * np.exp(0.25 * planted.ar1(rng, len(flow), memory))
        yield f"flow, AR(1) {memory} in the simulation", catchment.table(noisy).assign(observed=flow[testbed.WARMUP :])
        yield (
            f"flow, AR(1) {memory} in the observations",
            catchment.table(flow).assign(observed=noisy[testbed.WARMUP :]),
        )
    for memory in (0.8, 0.95, 0.99):
        yield f"smooth series, AR(1) {memory}", planted.noise_only(planted.weather(seed), seed, memory)
    yield "skewed, with a spread that follows a driver", skewed(seed)


def skewed(seed: int) -> pd.DataFrame:
    drivers, rng = planted.weather(seed), np.random.default_rng([seed, 14])
    noise = np.exp(planted.ar1(rng, len(drivers), 0.5)) - np.exp(0.5)
    return planted.with_residual(drivers, noise * drivers["wind"] ** 1.5)


def noise() -> None:
    calls = pd.DataFrame(
        [
            {name: symptoms(table)["found"].any() for name, table in noises(seed)}
            for seed in range(FIRST_SEED, FIRST_SEED + 100)
        ]
    )
    print("Noise, 100 tables each: given a symptom", calls.mean().to_string(), sep="\n")
    runs = (prepare(skewed(seed)) for seed in range(FIRST_SEED, FIRST_SEED + 200))
    called = np.mean([look_for_pattern(Inputs(run, learn_coding(run)), 0).found for run in runs])
    print(f"Skewed noise whose spread follows a driver, 200 tables: called a pattern in {called:.1%}", flush=True)


def snow() -> None:
    named = []
    for seed in range(FIRST_SEED, FIRST_SEED + TABLES):
        catchment = testbed.catchment(seed, "snowy")
        first = rl.diagnose(
            catchment.table(testbed.hbv(catchment.parameters, catchment.forcing, snow=False))
        ).findings()[:2]
        named.append(any("Water comes too early" in text and "freezing days" in text for text in first))
    print(
        f"No snow in the model, {TABLES} tables: too early, and freezing days, "
        f"among the first two findings in {np.mean(named):.0%}"
    )


CASES = {case.__name__: case for case in (single, pairs, sound, noise, snow)}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
