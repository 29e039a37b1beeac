"""Error correction and forecasts on real runs. Usage: python benchmarks/bench_correct.py [case]...

The cases are the functions named in CASES. Every second site of many/ took no part in choosing the method:
``--reserved`` scores those in place of the others.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import residlens as rl
from residlens.table.contract import prepare
from residlens.table.suspect import without_suspect
from residlens.table.times import ticks
from timing import data_folder, in_new_process, line, timed

RUNS = (
    "hflux_outlet",
    "sntemp_delaware",
    "sacsma_camels",
    "air2water_superior",
    "topmodel_hourly",
    "glm_mendota_surface",
)
TRAINING = 0.72
ORIGINS, STRETCH = (0.4, 0.55, 0.7, 0.85), 0.15
HORIZONS = [1, 3, 7]
RESERVED = "--reserved" in sys.argv


def read_run(name: str) -> pd.DataFrame:
    return rl.read_table(data_folder() / "runs" / f"{name}.csv").sort_values("time", kind="stable")


def catchments(name: str = "gb_catchments") -> pd.DataFrame:
    """Half of the sites of a file in many/."""
    table = pd.read_parquet(data_folder() / "many" / f"{name}.parquet").drop(columns="regional", errors="ignore")
    return table[table["site"].isin(table["site"].unique()[RESERVED::2])].sort_values("time", kind="stable")


def every_run() -> Iterator[tuple[str, pd.DataFrame]]:
    """The runs, and each catchment alone."""
    if not RESERVED:
        yield from ((name, read_run(name)) for name in (*RUNS, "hflux_loggers"))
        yield "glm_mendota_depths", read_run("glm_mendota_depths").rename(columns={"depth": "site"})
    for name in ("gb_catchments", "sacsma_three"):
        yield from ((site, rows.drop(columns="site")) for site, rows in catchments(name).groupby("site"))


def split(table: pd.DataFrame, origin: float = TRAINING, share: float = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows before the time of that share of the paired rows, and the ``share`` of them that follows."""
    times = table.dropna(subset=["observed", "simulated"])["time"]
    earlier, stop = table["time"] < times.iloc[int(origin * len(times))], round((origin + share) * len(times))
    return table[earlier], table[~earlier & (table["time"] < times.iloc[stop] if stop < len(times) else True)]


def trusted(table: pd.DataFrame) -> pd.DataFrame:
    """The table without observations that are padding or infill, against which nothing can be scored."""
    run = without_suspect(prepare(table))
    return table.assign(observed=run.labelled(pd.DataFrame({"observed": run.observed}))["observed"])


def ratio(later: pd.DataFrame, corrected: pd.Series) -> float:
    return rl.metrics.rmse(later["observed"], corrected) / rl.metrics.rmse(later["observed"], later["simulated"])


def score(table: pd.DataFrame, **options: object) -> dict[str, float]:
    """RMSE after over RMSE before, and the coverage of 90% intervals, on the last 28%."""
    earlier, later = split(table)
    found = rl.correct(earlier, **options).predict(later.drop(columns="observed"))
    inside = later["observed"].between(found["lower"], found["upper"])[later["observed"].notna()]
    return {"ratio": ratio(later, found["corrected"]), "coverage": inside.mean()}


def noise_table(rows: int, persistence: float, seed: int) -> pd.DataFrame:
    """A generated run whose residual is AR(1) noise, unrelated to its three drivers."""
    rng = np.random.default_rng(seed)

    def wander(carry: float) -> np.ndarray:
        return lfilter([np.sqrt(1 - carry**2)], [1, -carry], rng.normal(size=rows + 1000))[1000:]

    drivers = {"fast": wander(0.5), "slow": wander(0.9), "seasonal": np.sin(np.arange(rows) / 58.1) + wander(0.7) / 3}
    simulated = 15 + 3 * drivers["seasonal"] + drivers["slow"]
    columns = {"simulated": simulated, "observed": simulated - wander(persistence)}
    return pd.DataFrame({"time": pd.date_range("2000-01-01", periods=rows), **columns, **drivers})


def show(case: str, found: pd.DataFrame) -> None:
    ratios = found["ratio"]
    print(
        f"{case}: geometric mean ratio {np.exp(np.log(ratios).mean()):.3f}, worst {ratios.max():.3f}, "
        f"{(ratios > 1.02).sum()} of {len(found)} over 2% worse, mean coverage {found['coverage'].mean():.3f}",
        flush=True,
    )


def on_runs(case: str, **options: object) -> None:
    found = pd.DataFrame({name: score(read_run(name), **options) for name in RUNS}).T
    print(found.round(3))
    show(case, found)


def accuracy() -> None:
    on_runs("default")


def paper() -> None:
    on_runs("paper's forest", preset="paper")
    on_runs("paper's Gaussian process", preset="paper", learner="gp")


def slices() -> None:
    found = []
    for name in RUNS:
        paired = read_run(name).dropna(subset=["observed", "simulated"])
        found += [score(paired.iloc[at : at + 100]) for at in np.linspace(0, len(paired) - 100, 25).astype(int)]
    show("100-row slices", pd.DataFrame(found))


def noise() -> None:
    cases = [(rows, carry) for rows in (100, 500, 2000) for carry in (0, 0.8, 0.95, 0.99) for _ in range(5)]
    show("pure noise", pd.DataFrame([score(noise_table(*case, seed)) for seed, case in enumerate(cases)]))


def skill(later: pd.DataFrame, found: pd.DataFrame) -> dict[str, float]:
    """Scores of one site's later rows, with the coverage of all, of the extreme tenths, and of the worst season."""
    found = found.assign(observed=later["observed"], simulated=later["simulated"]).dropna(subset="observed")
    inside, rank = found["observed"].between(found["lower"], found["upper"]), found["corrected"].rank(pct=True)
    dated = later["time"].dtype.kind == "M"
    scores = {name: getattr(rl.metrics, name)(found["observed"], found["corrected"]) for name in ("nse", "kge")}
    return scores | {
        "ratio": ratio(found, found["corrected"]),
        "kge_before": rl.metrics.kge(found["observed"], found["simulated"]),
        "spread": found["corrected"].std() / found["observed"].std(),
        "coverage": inside.mean(),
        "high": inside[rank > 0.9].mean(),
        "low": inside[rank <= 0.1].mean(),
        "season": inside.groupby(later["time"].dt.month % 12 // 3).mean().min() if dated else np.nan,
    }


def show_harm(case: str, found: pd.DataFrame) -> None:
    ratios = found["ratio"]
    print(
        f"{case}: geometric mean ratio {np.exp(np.log(ratios).mean()):.3f}, worst {ratios.max():.3f}, "
        f"{(ratios > 1.05).sum()} of {len(found)} over 5% worse; medians {found.median().round(3).to_dict()}",
        flush=True,
    )


def rolling() -> None:
    """Each run is trained up to four origins, and scored on the stretch after each."""
    found, long = {}, []
    for name, table in every_run():
        long += [name] * (table["time"].dtype.kind == "M" and np.ptp(table["time"]).days >= 5 * 365)
        scored = trusted(table)
        for origin in ORIGINS:
            earlier, later = split(table, origin, STRETCH)
            if (later := scored.loc[later.index])["observed"].count() >= 30:
                found[name, origin] = skill(later, rl.correct(earlier).predict(later))
    stretches = pd.DataFrame(found).T
    by_run = stretches.groupby(level=0, sort=False).mean()
    print(by_run.round(2).to_string(), stretches[stretches["ratio"] > 1.05].round(2).to_string(), sep="\n")
    show_harm("rolling origins", stretches)
    print(
        f"Coverage: {by_run['coverage'].median():.3f} at the median run, {by_run.loc[long, 'coverage'].min():.3f} least"
    )


def flows(**options: object) -> None:
    """The last 28% of each flow record."""
    found = {}
    for name, table in every_run():
        earlier, later = split(table)
        later = trusted(table).loc[later.index]
        if (name[0].isdigit() or name.startswith(("sacsma", "topmodel"))) and later["observed"].count():
            found[name] = skill(later, rl.correct(earlier, **options).predict(later))
    show_harm(f"flows {options or ''}", pd.DataFrame(found).T)


def flows_by_the_paper() -> None:
    flows(preset="paper")


def by_site(later: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    sites = later.dropna(subset="observed").groupby("site")
    return pd.DataFrame({site: skill(rows, found.loc[rows.index]) for site, rows in sites}).T


def pooled() -> None:
    """The British catchments in one table, and each half of them as ungauged sites for the other."""
    table, attributes = catchments(), pd.read_csv(data_folder() / "many/gb_attributes.csv")
    scored, stretches = trusted(table), []
    for origin in ORIGINS:
        earlier, later = split(table, origin, STRETCH)
        stretches.append(by_site(scored.loc[later.index], rl.correct(earlier).predict(later)))
    show_harm("catchments together", pd.concat(stretches))
    regional = pd.read_parquet(data_folder() / "many/gb_catchments.parquet")["regional"]
    for case, simulated in (("calibrated", table["simulated"]), ("regional", regional)):
        (earlier, later), found = split(scored.assign(simulated=simulated)), []
        for half in (0, 1):
            new = table["site"].unique()[half::2]
            result, asked = (
                rl.correct(earlier[~earlier["site"].isin(new)], attributes=attributes),
                later["site"].isin(new),
            )
            found.append(by_site(later[asked], result.predict(later[asked])))
        sites = pd.concat(found)
        show_harm(f"ungauged, {case} (mean coverage {sites['coverage'].mean():.3f})", sites)


def with_clocks(table: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Generated drivers that have no effect, and grow: steadily, by yearly steps, with noise, and with the season."""
    rng, years = np.random.default_rng(seed), (table["time"] - table["time"].min()).dt.days / 365.25
    return table.assign(
        population=1e5 * 1.02**years,
        storage=rng.exponential(size=int(years.max()) + 1).cumsum()[years.astype(int)],
        water_use=(10 + years) * rng.lognormal(0, 0.05, len(table)),
        irrigation=(2 + years) * (1.2 + np.sin(2 * np.pi * years)),
    )


def clocks() -> None:
    moves = {}
    for name, table in every_run():
        if name[0].isdigit() or name == "sacsma_camels":
            parts = [split(one) for one in (table, with_clocks(table))]
            volumes = [rl.correct(earlier).predict(later)["corrected"] for earlier, later in parts]
            moves[name] = np.ptp([rl.metrics.pbias(parts[0][1]["observed"], volume) for volume in volumes])
    found = pd.Series(moves)
    print(
        f"Growing drivers move the volume bias by {found.median():.2f} points at the median, {found.max():.2f} at most"
    )


def peers(table: pd.DataFrame, learned: np.ndarray, horizon: int) -> pd.DataFrame:
    """AR(1) updating, and least squares on four lags of the observations and of the simulation and drivers."""
    site, step = table.get("site", pd.Series("", table.index)), prepare(table).roles.step
    table = table.assign(site=site, tick=ticks(pd.Index(table["time"])), error=table["simulated"] - table["observed"])
    inputs = [
        name for name in table.select_dtypes("number") if name not in ("time", "site", "tick", "observed", "error")
    ]
    known = table.dropna(subset="error")
    lags = [known.groupby("site")[["observed", "error"]].shift(lag).add_suffix(str(lag)) for lag in range(4)]
    known = pd.concat([known[["site", "tick"]].assign(then=known["tick"]), *lags], axis=1)

    def as_of(steps: int) -> pd.DataFrame:
        asked = table[["site"]].assign(tick=table["tick"] - steps * step)
        found = pd.merge_asof(asked, known, on="tick", by="site").set_axis(table.index)
        return found.assign(age=(table["tick"] - found["then"]) / step).drop(columns=["site", "tick", "then"])

    before, last = as_of(1)[learned].assign(error=table["error"]).dropna(), as_of(horizon)
    misfit = lambda r: ((before["error"] - before["error0"] * r ** before["age"]) ** 2).sum()  # noqa: E731
    carried = last["error0"] * min(np.linspace(0, 1, 501), key=misfit) ** last["age"]
    X = pd.concat([last.drop(columns="age"), *(table.groupby("site")[inputs].shift(lag) for lag in range(4))], axis=1)
    X = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    X, rows = np.column_stack([np.ones(len(X)), X]), learned & table["error"].notna()
    linear = X @ np.linalg.lstsq(X[rows], table["error"][rows], rcond=1e-8)[0]
    return pd.DataFrame({"ar1": table["simulated"] - carried.fillna(0), "linear": table["simulated"] - linear})


def forecasts() -> None:
    """Trained on the first 72%. The ratios are to the RMSE of AR(1) updating."""
    found = {}
    for name, table in every_run():
        (earlier, later), table = split(table), trusted(table)
        if table.loc[later.index, "observed"].count() < 30:
            continue
        issued = rl.correct(earlier, horizons=HORIZONS).forecast(table.loc[later.index])
        keys = ["site", "time"] if "site" in table else ["time"]
        for horizon, own in issued.groupby("horizon"):
            rows = table.join(peers(table, table.index.isin(earlier.index), horizon)).loc[later.index].sort_values(keys)
            rows = rows.join(own[["corrected", "lower", "upper"]].set_axis(rows.index)).dropna(subset="observed")
            rmse = {
                method: rl.metrics.rmse(rows["observed"], rows[method]) for method in ("corrected", "linear", "ar1")
            }
            held = {name: value for name, value in skill(rows, rows).items() if name in ("coverage", "high")}
            found[name, horizon] = {
                "ours": rmse["corrected"] / rmse["ar1"],
                "linear": rmse["linear"] / rmse["ar1"],
            } | held
    scores = pd.DataFrame(found).T
    print(scores.unstack().round(2).to_string())
    for case, rows in scores.groupby(np.where(scores.index.get_level_values(0).str.isdigit(), "many/", "runs/")):
        print(case, np.exp(np.log(rows[["ours", "linear"]]).groupby(level=1).mean()).round(3).to_dict())
    print(scores.agg(["min", "median", "max"]).round(3))


_LARGE = """
import resource, numpy as np, pandas as pd, residlens as rl
rng, rows = np.random.default_rng(0), 5_000_000
table = pd.DataFrame({name: rng.normal(size=rows) for name in ["simulated", *"abcdefg"]}, copy=False)
table["time"] = pd.date_range("1900-01-01", periods=rows, freq="15min")
first = table[:5000]
result = rl.correct(first.assign(observed=first["simulated"] - first["a"] + rng.normal(0, 0.3, 5000)))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
result.predict(table)
"""


def memory() -> None:
    before, peak = in_new_process(_LARGE)
    print(f"predict, 5 million rows and 7 drivers: {peak - float(before):.2f} GiB beyond its input (goal 1.5)")


def drivers() -> None:
    rng, table = np.random.default_rng(0), noise_table(5000, 0.5, 0)[["time", "observed", "simulated"]]
    table = table.join(pd.DataFrame(rng.normal(size=(5000, 200))).add_prefix("driver"))
    table["observed"] -= np.abs(table["driver7"]) * 3
    rl.correct(table.iloc[:500, :23])
    (few, small), (many, large) = (timed(lambda: rl.correct(table.iloc[:, : 3 + count])) for count in (20, 200))  # noqa: B023
    ratios = " and ".join(f"{one.scores.loc['corrected', 'ratio']:.2f}" for one in (small, large))
    print(f"20 drivers {few:.2f} s, 200 drivers {many:.2f} s: {many / few:.1f}x (goal at most 10x); ratios {ratios}")


def scikit_forest(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.Series:
    """The paper's recipe on scikit-learn alone: two-step windows, and 30 Bayesian trials on the out-of-bag error."""
    import optuna
    from sklearn.ensemble import RandomForestRegressor

    from residlens.learners.forest import space

    table = pd.concat([earlier, later])
    drivers = table.drop(columns=["time", "observed", "simulated", "site"], errors="ignore")
    windows = drivers.groupby(table.get("site", np.zeros(len(table)))).rolling(2, min_periods=1)
    parts = [getattr(windows, name)().droplevel(0) for name in ("sum", "mean", "min", "max")]
    X = pd.concat([table["simulated"], *parts], axis=1).loc[table.index].to_numpy()
    residual = (earlier["simulated"] - earlier["observed"]).to_numpy()
    rows = np.flatnonzero(np.isfinite(residual))
    scale, bounds = residual[rows].std(), space(len(rows), X.shape[1])

    def fit(settings: dict[str, int]) -> RandomForestRegressor:
        forest = RandomForestRegressor(**settings, oob_score=True, n_jobs=-1, random_state=0)
        return forest.fit(X[rows], residual[rows] / scale)

    def out_of_bag(trial: optuna.Trial) -> float:
        return fit({name: trial.suggest_int(name, r.low, r.high, log=r.log) for name, r in bounds.items()}).oob_score_

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(out_of_bag, n_trials=30)
    return later["simulated"] - scale * fit(study.best_params).predict(X[len(earlier) :])


def speed(names: tuple[str, ...] = RUNS) -> None:
    score(noise_table(100, 0, 0))  # Imports and compilation are paid once, by neither side.
    for name in names:
        earlier, later = split(read_run(name))
        ours, found = timed(lambda: rl.correct(earlier).predict(later)["corrected"])  # noqa: B023
        theirs, peer = timed(lambda: scikit_forest(earlier, later))  # noqa: B023
        ratios = ratio(later, found), ratio(later, peer)
        agreement = "RMSE ratio: ours {:.2f}, theirs {:.2f}".format(*ratios)
        line(name, ours, "tuned forest", theirs, goal=2, agreement=agreement, agrees=ratios[0] < 1.02 * ratios[1])


CASES = (accuracy, rolling, flows, flows_by_the_paper, pooled, clocks, forecasts, slices, noise, paper)
CASES += (memory, drivers, speed)

if __name__ == "__main__":
    cases = {case.__name__: case for case in CASES}
    for asked in [name for name in sys.argv[1:] if name != "--reserved"] or cases:
        cases[asked]()
