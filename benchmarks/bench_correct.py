"""Error correction on real runs. Usage: python benchmarks/bench_correct.py [accuracy|slices|noise|paper|speed]..."""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import residlens as rl
from timing import data_folder, line, timed

RUNS = (
    "hflux_outlet",
    "sntemp_delaware",
    "sacsma_camels",
    "air2water_superior",
    "topmodel_hourly",
    "glm_mendota_surface",
)
TRAINING = 0.72


def read_run(name: str) -> pd.DataFrame:
    return rl.read_table(data_folder() / "runs" / f"{name}.csv").sort_values("time", kind="stable")


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cut at the time of the first 72% of the paired rows."""
    times = table.dropna(subset=["observed", "simulated"])["time"]
    earlier = table["time"] < times.iloc[int(TRAINING * len(times))]
    return table[earlier], table[~earlier]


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

    def skill(trial: optuna.Trial) -> float:
        return fit({name: trial.suggest_int(name, r.low, r.high, log=r.log) for name, r in bounds.items()}).oob_score_

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(skill, n_trials=30)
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


if __name__ == "__main__":
    cases = {case.__name__: case for case in (accuracy, slices, noise, paper, speed)}
    for asked in sys.argv[1:] or cases:
        cases[asked]()
