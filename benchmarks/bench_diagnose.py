"""The speed of clustering and of a whole diagnosis. Cases: sweep, small, large."""

import json
import sys
import tempfile
from pathlib import Path

from timing import in_new_process, line, timed


def sweep() -> None:
    """42 clusterings with their silhouettes. Ours fits every row here, as the peer does, not its usual sample."""
    from sklearn.cluster import AgglomerativeClustering, KMeans
    from sklearn.datasets import make_blobs
    from sklearn.metrics import silhouette_score

    import residlens as rl

    points = make_blobs(6000, 40, centers=6, cluster_std=5.0, random_state=1)[0]
    rl.cluster(points[:100])
    ours, found = timed(lambda: rl.cluster(points, sample=len(points)), 2)

    def peer() -> float:
        models = [KMeans(size, n_init=3, random_state=0) for size in range(2, 16)]
        models += [
            AgglomerativeClustering(size, linkage=kind) for kind in ("ward", "complete") for size in range(2, 16)
        ]
        return max(silhouette_score(points, model.fit_predict(points)) for model in models)

    theirs, best = timed(peer)
    agreement = f"best silhouette {found.silhouette:.4f} against {best:.4f}"
    agrees = abs(found.silhouette - best) <= 0.01
    line("Cluster sweep, 6,000 x 40", ours, "scikit-learn", theirs, goal=10, agreement=agreement, agrees=agrees)


def small() -> None:
    """The paper's search is 50 trials of 5 x 10 folds at 2,500 trees. One fold of ten seeded trials is timed."""
    import numpy as np
    import xgboost as xgb
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    import planted
    import residlens as rl
    from residlens.diagnosis.paper import BOUNDS

    table = planted.one_fault(planted.weather(501), 501).table
    first, _ = timed(lambda: rl.diagnose(table))
    ours, found = timed(lambda: rl.diagnose(table), 3)

    drivers, hour = table.drop(columns=["time", "observed", "simulated"]), table["time"].dt.hour * np.pi / 12
    columns = np.column_stack([*(drivers.shift(lag).bfill() for lag in range(9)), np.sin(hour), np.cos(hour)])
    X, y, rng = PCA().fit_transform(scale(columns)), found.rows["residual"].to_numpy(), np.random.default_rng(0)
    train, test = np.split(rng.permutation(len(y))[: len(y) * 13 // 18], [len(y) * 13 // 20])

    def one_fit() -> float:
        drawn = {name: type(bounds.low)(rng.uniform(bounds.low, bounds.high)) for name, bounds in BOUNDS.items()}
        return xgb.XGBRegressor(n_estimators=2500, **drawn).fit(X[train], y[train]).score(X[test], y[test])

    part, skills = timed(lambda: [one_fit() for _ in range(10)])
    agreement = (
        f"R2 {found.skill:.2f} on unseen periods, against {max(skills):.2f} on random rows; first call {first:.2g} s"
    )
    case, agrees = "Diagnosis, 1,729 x 7", found.skill > max(skills) - 0.15
    line(case, ours, "the paper's search (scaled)", part * 250, goal=500, agreement=agreement, agrees=agrees)


def measure(sites: int) -> None:
    """Diagnose 10,000 generated rows at each site, with ten drivers, and print the figures as JSON."""
    import numpy as np
    import pandas as pd

    import planted
    import residlens as rl

    def at(site: int, rows: int) -> pd.DataFrame:
        rng = np.random.default_rng([site, 9])
        drivers = planted.weather(site, rows).assign(**{f"extra_{k}": planted.ar1(rng, rows, 0.9) for k in range(3)})
        error = planted.fault(drivers["shortwave"].to_numpy(), "hinge") + 0.5 * planted.fault(
            drivers["wind"].to_numpy(), "delayed"
        )
        return planted.with_residual(drivers, error + 0.5 * planted.ar1(rng, rows, 0.9)).assign(site=f"s{site}")

    rl.diagnose(at(0, 300))
    table = pd.concat([at(site, 10_000) for site in range(sites)], ignore_index=True)
    seconds, found = timed(lambda: rl.diagnose(table))
    with tempfile.TemporaryDirectory() as folder:
        drawing, report = timed(lambda: found.report(Path(folder) / "report.html"))
        figures = {"seconds": seconds, "drawing": drawing, "megabytes": report.stat().st_size / 1e6}
    print(json.dumps(figures | {"leaders": list(found.importance.index[:2])}))


def large() -> None:
    times = []
    for sites in (10, 100):
        printed, peak = in_new_process(f"import bench_diagnose; bench_diagnose.measure({sites})")
        found = json.loads(printed)
        times.append(found["seconds"])
        report = f"report {found['megabytes']:.1f} MB in {found['drawing']:.1f} s"
        print(
            f"Diagnosis, {sites * 10_000:,} x 10 at {sites} sites: {times[-1]:.1f} s, {peak:.2f} GiB, {report}",
            flush=True,
        )
        if found["leaders"] != ["shortwave", "wind"]:
            raise SystemExit(f"The planted drivers were not found: {found['leaders']}")
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times as long (goal: at most 12)")


# Memory is measured first, while this process is small: a child's peak starts at its parent's.
CASES = {"large": large, "small": small, "sweep": sweep}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
