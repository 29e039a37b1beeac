"""How often ``compare`` is right on generated errors, and how fast. Cases: chance, fixes, ceiling, groups, speed."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import residlens as rl
from timing import timed

Errors = Callable[[np.random.Generator], np.ndarray]


def ar1(rng: np.random.Generator, rows: int, memory: float) -> np.ndarray:
    """Stationary AR(1) noise with a variance of 1."""
    shocks = rng.normal(size=rows)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def diurnal(rng: np.random.Generator, rows: int, memory: float) -> np.ndarray:
    """An hourly error with a daily cycle whose size drifts."""
    return ar1(rng, rows, memory) * np.sin(2 * np.pi * np.arange(rows) / 24) + 0.3 * ar1(rng, rows, 0.5)


def correlated_sites(rng: np.random.Generator, sites: int, rows: int, memory: float) -> np.ndarray:
    """Sites x times, with a correlation of 0.8 between sites."""
    return 0.8**0.5 * ar1(rng, rows, memory) + 0.2**0.5 * np.array([ar1(rng, rows, memory) for _ in range(sites)])


def table_of(before: np.ndarray, after: np.ndarray, step: str = "h") -> pd.DataFrame:
    """A table with these residuals, given by time or as sites x times."""
    times = pd.date_range("2020-06-01", periods=before.shape[-1], freq=step)
    place = {"time": times}
    if before.ndim == 2:
        place = {"time": np.tile(times, len(before)), "site": np.arange(len(before)).repeat(len(times))}
    return pd.DataFrame(place | {"observed": 10.0, "simulated": 10 + before.ravel(), "revised": 10 + after.ravel()})


def redrawn(errors: Errors, rng: np.random.Generator) -> pd.DataFrame:
    """A change that only redraws the noise."""
    return table_of(errors(rng), errors(rng))


def floods(rng: np.random.Generator) -> pd.DataFrame:
    """Redrawn noise, scaled by one record of flow with a few large floods."""
    flow = np.exp(1.5 * ar1(rng, 1000, 0.9))
    return table_of(flow * ar1(rng, 1000, 0.8), flow * ar1(rng, 1000, 0.8))


def afternoon_fix(rng: np.random.Generator, rows: int, minutes: int, memory: float, size: float) -> pd.DataFrame:
    """A cold afternoon of ``size`` times the noise is mended, and the noise is redrawn too."""
    hour = np.arange(rows) * minutes / 60 % 24
    fault = -size * ((hour >= 12) & (hour < 17))
    return table_of(fault + ar1(rng, rows, memory), ar1(rng, rows, memory), f"{minutes}min")


def driver_fix(rng: np.random.Generator, rows: int, memory: float) -> pd.DataFrame:
    """An error of twice the noise that follows a slow driver is mended, and the noise is redrawn too."""
    return table_of(2 * ar1(rng, rows, 0.95) + ar1(rng, rows, memory), ar1(rng, rows, memory))


def _results(make: Callable[[np.random.Generator], pd.DataFrame], repeats: int, **options: object) -> Iterator:
    return (rl.compare(make(np.random.default_rng([11, seed])), **options) for seed in range(repeats))


def _print_rates(cases: dict[str, Callable[[np.random.Generator], pd.DataFrame]], repeats: int) -> None:
    for name, make in cases.items():
        verdicts = np.array([result.verdict for result in _results(make, repeats)])
        print(
            f"{name}: better {np.mean(verdicts == 'better'):.1%}, worse {np.mean(verdicts == 'worse'):.1%} of {repeats}"
        )


def chance() -> None:
    errors: dict[str, Errors] = {
        f"AR(1) {memory}, {rows} rows": partial(ar1, rows=rows, memory=memory)
        for rows in (50, 200, 2000)
        for memory in (0.8, 0.95, 0.99)
    }
    for days, memory in ((18, 0.97), (5, 0.97), (21, 0.995), (8, 0.995), (5, 0.995), (3, 0.995)):
        errors[f"daily cycle, size AR(1) {memory}, {days} days"] = partial(diurnal, rows=24 * days, memory=memory)
    errors["AR(1) 0.99 under white noise, 300 rows"] = lambda rng: ar1(rng, 300, 0.99) + rng.normal(size=300)
    _print_rates({name: partial(redrawn, one) for name, one in errors.items()} | {"floods": floods}, 400)


def fixes() -> None:
    cases = {}
    for memory in (0.8, 0.95):
        for rows, minutes, size in ((1729, 15, 4), (1729, 15, 2), (2000, 60, 4), (432, 60, 4), (480, 15, 4)):
            name = f"afternoon of {size} x noise, AR(1) {memory}, {rows} rows at {minutes} min"
            cases[name] = partial(afternoon_fix, rows=rows, minutes=minutes, memory=memory, size=size)
        cases[f"driver, AR(1) {memory}, 1729 rows"] = partial(driver_fix, rows=1729, memory=memory)
    _print_rates(cases, 200)


def ceiling() -> None:
    """What a test of the same ratio could find, if it were told the noise's true distribution."""

    def ratios(rows: int, minutes: int, size: float) -> np.ndarray:
        tables = (afternoon_fix(np.random.default_rng([12, seed]), rows, minutes, 0.95, size) for seed in range(2000))
        return np.array(
            [rl.metrics.rmse(t.observed, t.revised) / rl.metrics.rmse(t.observed, t.simulated) for t in tables]
        )

    for rows, minutes, size in ((1729, 15, 2), (432, 60, 4)):
        found = np.mean(ratios(rows, minutes, size) < np.quantile(ratios(rows, minutes, 0), 0.025))
        print(f"afternoon of {size} x noise, AR(1) 0.95, {rows} rows at {minutes} min: at best {found:.0%}")


def groups() -> None:
    make = partial(redrawn, partial(correlated_sites, sites=12, rows=720, memory=0.95))
    periods = [f"{hour}:00-{hour + 4}:00" for hour in range(0, 24, 4)]
    results = list(_results(make, 200, periods=periods))
    for name in ("overall", "sites", "periods"):
        wrong = np.mean([(getattr(result, name)["verdict"] != "unclear").any() for result in results])
        print(f"12 correlated sites, 6 periods: any false verdict in {name}, {wrong:.1%} of {len(results)}")


def speed() -> None:
    table = redrawn(partial(correlated_sites, sites=100, rows=10_000, memory=0.9), np.random.default_rng(0))
    seconds, _ = timed(lambda: rl.compare(table, periods=["21:00-06:00", "12:00-17:00"]), repeats=2)
    print(f"{len(table):,} rows, 100 sites, 2 periods: {seconds:.2f} s")


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (chance, fixes, ceiling, groups, speed)}
    for chosen in sys.argv[1:] or CASES:
        CASES[chosen]()
