"""How often the scores' intervals hold, and how fast they come. Name cases to run only those."""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

from bench_compare import ar1, correlated_sites
from residlens.stats.blocks import time_blocks
from residlens.stats.margin import mean_margins
from residlens.stats.scoring import Scores, score_run
from residlens.table.contract import prepare
from timing import line, timed


def flows(rng: np.random.Generator, years: int, sites: int = 1) -> pd.DataFrame:
    """Generated daily flows, with a seasonal bias, damped floods, and noise that has a short and a long memory."""
    days = round(365.25 * years)
    season = np.sin(2 * np.pi * np.arange(days) / 365.25)
    weather = 0.7 * correlated_sites(rng, sites, days, 0.9)
    noise = 0.2 * correlated_sites(rng, sites, days, 0.7) + 0.1 * correlated_sites(rng, sites, days, 0.99)
    size = np.geomspace(1, 100, sites)[:, None]
    bias = 0.1 + 0.05 * (np.arange(sites) - (sites - 1) / 2)[:, None]
    return pd.DataFrame(
        {
            "time": np.tile(pd.date_range("1981-01-01", periods=days, unit="s"), sites),
            "site": np.arange(sites).repeat(days),
            "observed": (size * np.exp(0.6 * season + weather)).ravel(),
            "simulated": (size * np.exp(0.45 * season + 0.85 * weather + noise + bias)).ravel(),
        }
    )


def scored(table: pd.DataFrame) -> Scores:
    """A table's scores."""
    return score_run(prepare(table, drivers=[]))


def coverage() -> None:
    for years, sites in ((3, 1), (10, 1), (30, 1), (10, 5)):
        truth = scored(flows(np.random.default_rng(0), 2000, sites)).scores
        found = [scored(flows(np.random.default_rng([1, seed]), years, sites)).intervals for seed in range(200)]
        lower, upper = (pd.DataFrame([one[end] for one in found]).reset_index(drop=True) for end in ("lower", "upper"))
        # These two depend on the record's length, through its range and its climatology.
        held = (((lower <= truth) & (truth <= upper)).sum() / lower.count()).drop(["nrmse", "seasonal_skill"]).dropna()
        print(f"{years} years, {sites} sites: " + ", ".join(f"{name} {share:.0%}" for name, share in held.items()))


def means() -> None:
    for rows, memory in ((250, 0), (250, 0.9), (250, 0.97), (2000, 0.9), (2000, 0.99)):
        rng = np.random.default_rng(2)
        columns = np.column_stack([correlated_sites(rng, 3, rows, memory).ravel() for _ in range(500)])
        margin = mean_margins(columns, np.tile(np.arange(rows), 3), dated=False)
        print(f"mean of 3 sites, AR(1) {memory}, {rows} times: {np.mean(np.abs(columns.mean(axis=0)) < margin):.1%}")


CONCENTRATIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "lognormal": lambda signal, noise: np.exp(0.8 * signal + 0.5 * noise),
    "nearly normal": lambda signal, noise: np.abs(5 + signal + 0.7 * noise),
    "skewed, with added noise": lambda signal, noise: np.abs(1 + np.exp(0.8 * signal) + 0.3 * noise),
}


def non_detects(rng: np.random.Generator, kind: str, rows: int = 300) -> tuple[pd.DataFrame, float]:
    """Generated weekly samples, 45% of them below a limit, beside a model that is too high; and its true bias."""
    draw = CONCENTRATIONS[kind]
    signal, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    population = draw(signal, noise)
    limit, truth = np.quantile(population, 0.45), np.mean(1.3 * draw(signal, 0 * noise) - population)
    signal = ar1(rng, rows, 0.6)
    observed = [f"<{limit}" if value < limit else str(value) for value in draw(signal, ar1(rng, rows, 0.4))]
    times = pd.date_range("2010-01-01", periods=rows, freq="7D")
    return pd.DataFrame({"time": times, "observed": observed, "simulated": 1.3 * draw(signal, 0 * signal)}), truth


def censored() -> None:
    for kind in CONCENTRATIONS:
        for rows, repeats in ((100, 150), (1000, 100)):
            draws = [non_detects(np.random.default_rng([3, seed]), kind, rows) for seed in range(repeats)]
            bounds, truth = np.array([scored(table).intervals.loc["bias"] for table, _ in draws]), draws[0][1]
            held, width = np.mean((bounds[:, 0] < truth) & (truth < bounds[:, 1])), np.median(np.diff(bounds))
            print(f"{kind}, {rows} samples: {held:.0%} of {repeats} hold a bias of {truth:.2f}; width {width:.2f}")


def _by_hydroeval(table: pd.DataFrame) -> pd.DataFrame:
    """The scores that hydroeval shares with us, at each site: of all rows, and without each of our blocks."""
    import hydroeval

    tick = table["time"].to_numpy().astype(float)
    blocks, found = time_blocks(tick, dated=True), {}
    for site, rows in table.assign(block=blocks.of(tick)).groupby("site"):
        for out in range(-1, len(blocks)):
            kept = rows[rows["block"] != out]
            pair = kept["simulated"].to_numpy(), kept["observed"].to_numpy()
            names = {"rmse": "rmse", "nse": "nse", "kge": "kge", "kge_prime": "kgeprime", "kge_np": "kgenp"}
            found[site, out] = {
                **{ours: hydroeval.evaluator(getattr(hydroeval, name), *pair).flat[0] for ours, name in names.items()},
                "pbias": -hydroeval.evaluator(hydroeval.pbias, *pair)[0],
                "log_nse": hydroeval.evaluator(hydroeval.nse, *pair, transform="log")[0],
            }
    return pd.DataFrame.from_dict(found, orient="index")


def speed() -> None:
    table = flows(np.random.default_rng(0), 30, 40)
    run = prepare(table, drivers=[])
    ours, found = timed(lambda: score_run(run), repeats=3)
    theirs, peer = timed(lambda: _by_hydroeval(table))
    apart = np.abs(found.site_scores[peer.columns].to_numpy() / peer.xs(-1, level=1).to_numpy() - 1).max()
    case, agreement = "40 sites x 30 years, our 26 scores and its 7", f"they differ by {apart:.1g}"
    line(case, ours, "hydroeval", theirs, goal=10, agreement=agreement, agrees=apart < 1e-9)


def scale() -> None:
    for sites, years in ((1, 14), (67, 30), (671, 30)):
        run = prepare(flows(np.random.default_rng(0), years, sites), drivers=[])
        seconds, _ = timed(lambda run=run: score_run(run), repeats=2 if sites == 1 else 1)
        print(f"{sites} sites, {len(run.observed):,} rows: {seconds:.3g} s")


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (coverage, means, censored, speed, scale)}
    for chosen in sys.argv[1:] or CASES:
        CASES[chosen]()
