"""How often ``compare`` is right on generated errors, and how fast. Name cases to run only those."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import residlens as rl
from residlens.stats.ratio import ratio_interval
from residlens.table.times import ticks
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


def afternoon_fix(
    rng: np.random.Generator, rows: int, minutes: int, memory: float, size: float, redraw: bool = True
) -> pd.DataFrame:
    """A cold afternoon of ``size`` times the noise is mended, and the noise is redrawn too, or stays."""
    hour, noise = np.arange(rows) * minutes / 60 % 24, ar1(rng, rows, memory)
    fault = -size * ((hour >= 12) & (hour < 17))
    return table_of(fault + noise, ar1(rng, rows, memory) if redraw else noise, f"{minutes}min")


def driver_fix(rng: np.random.Generator, rows: int, memory: float, redraw: bool = True) -> pd.DataFrame:
    """An error of twice the noise that follows a slow driver is mended, and the noise is redrawn too, or stays."""
    fault, noise = 2 * ar1(rng, rows, 0.95), ar1(rng, rows, memory)
    return table_of(fault + noise, ar1(rng, rows, memory) if redraw else noise)


def verdicts(make: Callable[[np.random.Generator], pd.DataFrame], repeats: int) -> np.ndarray:
    """The overall verdicts of ``compare`` on tables of one site, without the work of its other tables."""
    found = []
    for table in (make(np.random.default_rng([11, seed])) for seed in range(repeats)):
        errors = (table[name].to_numpy() - table["observed"].to_numpy() for name in ("simulated", "revised"))
        lower, upper = ratio_interval(*errors, ticks(pd.Index(table["time"])), dated=True, risk=0.05)
        found.append("better" if upper < 1 else "worse" if lower > 1 else "unclear")
    return np.array(found)


def ratio_coverage(memory: float, repeats: int) -> float:
    """How often a 90% interval holds a true ratio of 0.8, on 250 rows of independent AR(1) errors."""
    rng, tick = np.random.default_rng(13), np.arange(250.0)
    pairs = ((ar1(rng, 250, memory), 0.8 * ar1(rng, 250, memory)) for _ in range(repeats))
    bounds = np.array([ratio_interval(*errors, tick, dated=False, risk=0.1) for errors in pairs])
    return float(np.mean((bounds[:, 0] < 0.8) & (bounds[:, 1] > 0.8)))


def _results(make: Callable[[np.random.Generator], pd.DataFrame], repeats: int, **options: object) -> Iterator:
    return (rl.compare(make(np.random.default_rng([11, seed])), **options) for seed in range(repeats))


def _print_rates(cases: dict[str, Callable[[np.random.Generator], pd.DataFrame]], repeats: int) -> None:
    for name, make in cases.items():
        found = verdicts(make, repeats)
        print(f"{name}: better {np.mean(found == 'better'):.1%}, worse {np.mean(found == 'worse'):.1%} of {repeats}")


def coverage() -> None:
    for memory in (0, 0.5, 0.8, 0.9, 0.95, 0.97):
        print(f"AR(1) {memory}, 250 rows: 90% intervals cover {ratio_coverage(memory, 1000):.1%} of 1000")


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
    for redraw, memory in product((False, True), (0.8, 0.95)):
        noise = f"AR(1) {memory} {'redrawn' if redraw else 'kept'}"
        for rows, minutes, size in ((1729, 15, 2), (2000, 60, 2), (432, 60, 2), (432, 60, 4), (480, 15, 4)):
            name = f"afternoon of {size} x noise, {noise}, {rows} rows at {minutes} min"
            cases[name] = partial(afternoon_fix, rows=rows, minutes=minutes, memory=memory, size=size, redraw=redraw)
        for rows in (1729, 500):
            cases[f"driver, {noise}, {rows} rows"] = partial(driver_fix, rows=rows, memory=memory, redraw=redraw)
    _print_rates(cases, 400)


def groups() -> None:
    make = partial(redrawn, partial(correlated_sites, sites=12, rows=720, memory=0.95))
    periods = [f"{hour}:00-{hour + 4}:00" for hour in range(0, 24, 4)]
    results = list(_results(make, 200, periods=periods))
    for name in ("overall", "sites", "periods"):
        wrong = np.mean([(getattr(result, name)["verdict"] != "unclear").any() for result in results])
        print(f"12 correlated sites, 6 periods: any false verdict in {name}, {wrong:.1%} of {len(results)}")


def rivers(rng: np.random.Generator, errors: dict[str, object], sites: int = 6, days: int = 1095) -> pd.DataFrame:
    """Generated flows at sites of unequal size. Each model's relative error has one size, or one for each site."""
    season = np.sin(2 * np.pi * np.arange(days) / 365.25)
    flow = np.geomspace(100, 0.1, sites)[:, None] * np.exp(0.6 * season + 0.7 * correlated_sites(rng, sites, days, 0.9))
    columns = {"time": np.tile(pd.date_range("2001-01-01", periods=days), sites), "site": np.arange(sites).repeat(days)}
    for name, size in {"observed": 0.05, **errors}.items():
        columns[name] = (flow * np.exp(np.reshape(size, (-1, 1)) * correlated_sites(rng, sites, days, 0.8))).ravel()
    return pd.DataFrame(columns)


def ranks() -> None:
    models = list("abcd")
    results = list(_results(partial(rivers, errors=dict.fromkeys(models, 0.2)), 100, models=models))
    for name in ("pairs", "sites", "seasons", "classes"):
        wrong = np.mean([(getattr(result, name)["verdict"] == "worse").any() for result in results])
        print(f"4 equally good models at 6 unequal, correlated rivers: any false verdict in {name}, {wrong:.0%} of 100")


def speed() -> None:
    table = redrawn(partial(correlated_sites, sites=100, rows=10_000, memory=0.9), np.random.default_rng(0))
    seconds, _ = timed(lambda: rl.compare(table, periods=["21:00-06:00", "12:00-17:00"]), repeats=2)
    print(f"{len(table):,} rows, 100 sites, 2 periods: {seconds:.2f} s")


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (coverage, chance, fixes, groups, ranks, speed)}
    for chosen in sys.argv[1:] or CASES:
        CASES[chosen]()
