"""TreeSHAP and prediction against their peers, on generated data: python benchmarks/bench_trees.py [case ...]

Our times exclude numba's compilation. They include the model's conversion, except in `predict`, which prints it apart.
A peer whose cost is linear in rows is timed on part of them, with its set-up counted once. woodelf gets every row.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.dispatch import cores
from residlens.trees.gbm import from_gbm
from timing import in_new_process, line, timed


def generated(rows: int, columns: int, missing: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X.mean(axis=1) + rng.normal(size=rows)
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return X, y


def boosted(X: np.ndarray, y: np.ndarray, count: int = 300, depth: int = 6, **options: Any) -> Any:
    import xgboost

    model = xgboost.XGBRegressor(n_estimators=count, max_depth=depth, learning_rate=0.05, n_jobs=cores(), **options)
    return model.fit(X[:20_000], y[:20_000])


def with_shap(model: Any, X: np.ndarray, part: int) -> tuple[float, np.ndarray]:
    import shap

    set_up, explainer = timed(lambda: shap.TreeExplainer(model))
    seconds, values = timed(lambda: explainer.shap_values(X[:part], check_additivity=False))
    return set_up + seconds * len(X) / part, values


def with_xgboost(model: Any, X: np.ndarray, part: int) -> tuple[float, np.ndarray]:
    import xgboost

    seconds, values = timed(lambda: model.get_booster().predict(xgboost.DMatrix(X[:part]), pred_contribs=True))
    return seconds * len(X) / part, values[:, :-1]


def with_woodelf(model: Any, X: np.ndarray, part: int) -> tuple[float, np.ndarray]:
    from woodelf import WoodelfExplainer

    table = pd.DataFrame(X, columns=[f"f{column}" for column in range(X.shape[1])])
    return timed(lambda: np.asarray(WoodelfExplainer(model).shap_values(table, verbose=False)))


def with_lightgbm(model: Any, X: np.ndarray, part: int) -> tuple[float, np.ndarray]:
    seconds, values = timed(lambda: model.predict(X[:part], pred_contrib=True, num_threads=cores()))
    return seconds * len(X) / part, values[:, :-1]


PEERS = {"shap": with_shap, "pred_contribs": with_xgboost, "pred_contrib": with_lightgbm, "woodelf": with_woodelf}
XGBOOST_PEERS = ("shap", "pred_contribs", "woodelf")


def race(
    case: str, model: Any, X: np.ndarray, *, goal: float, part: int, peers: tuple[str, ...] = XGBOOST_PEERS
) -> None:
    trees.from_model(model).shap(X[:1])
    ours, values = timed(lambda: trees.from_model(model).shap(X), repeats=3 if len(X) < 10**5 else 1)
    results = {name: PEERS[name](model, X, part) for name in peers}
    gaps = {name: np.abs(values[: len(theirs)] - theirs).max(axis=1) for name, (_, theirs) in results.items()}
    # woodelf departs from the other two peers on a rare row. There, shap decides.
    disputed = np.flatnonzero(gaps["woodelf"] >= 1e-4)
    if len(disputed):
        _, decided = with_shap(model, X[disputed], len(disputed))
        gaps["woodelf"][disputed] = np.abs(values[disputed] - decided).max(axis=1)
    gap = max(by_row.max() for by_row in gaps.values())
    fastest = min(results, key=lambda name: results[name][0])
    others = ", ".join(f"{name} {seconds:.3g} s" for name, (seconds, _) in results.items() if name != fastest)
    agreement = f"largest difference {gap:.1e} (rows where woodelf alone differs: {len(disputed)}); {others}"
    line(f"TreeSHAP, {case}", ours, fastest, results[fastest][0], goal=goal, agreement=agreement, agrees=gap < 1e-4)


def shap_of_boosting(
    case: str,
    rows: int,
    columns: int,
    *,
    missing: float = 0.0,
    count: int = 300,
    depth: int = 6,
    goal: float = 2,
    part: int = 1000,
) -> None:
    X, y = generated(rows, columns, missing)
    race(f"{case} ({rows:,} x {columns})", boosted(X, y, count, depth), X, goal=goal, part=part)


def shap_of_deep_forest() -> None:
    from sklearn.ensemble import RandomForestRegressor

    X, y = generated(2000, 20)
    model = RandomForestRegressor(20, random_state=0, n_jobs=cores()).fit(X, y)
    race("20 unpruned trees (2,000 x 20)", model, X, goal=2, part=100, peers=("shap", "woodelf"))


def shap_of_lightgbm() -> None:
    import lightgbm

    X, y = generated(20_000, 65)
    table = pd.DataFrame(X).add_prefix("f")
    model = lightgbm.train({"verbose": -1, "learning_rate": 0.05}, lightgbm.Dataset(table, y), 300)
    case = "LightGBM, 300 trees of 31 leaves (20,000 x 65)"
    race(case, model, X, goal=10, part=1000, peers=("shap", "pred_contrib", "woodelf"))


def shap_of_ranger(part: int = 20) -> None:
    """All of ``explain``, from the model in R. shap cannot read ranger, so it is given the trees and cover for free."""
    import shap

    import residlens as rl

    X, y = generated(2000, 20)
    table = pd.DataFrame(X.astype(float)).add_prefix("f")
    rl.r.function("function(x, y) { forest <<- ranger::ranger(x = x, y = y, num.trees = 100, seed = 1); NULL }")(
        table, y
    )
    fetch = rl.r.function("function() forest")
    rl.explain(fetch(), table[:2])
    ours, found = timed(lambda: rl.explain(fetch(), table), repeats=2)
    nodes = fetch().stages().final.counted(table).nodes
    members = []
    for start, end in zip(nodes.starts, nodes.starts[1:], strict=False):
        split = nodes.column[start:end] >= 0
        left, right = (
            np.where(split, np.arange(1, end - start + 1), -1),
            np.where(split, nodes.right[start:end] - start, -1),
        )
        cover = nodes.share[start:end].copy()
        for node in np.flatnonzero(split):
            cover[[left[node], right[node]]] *= cover[node]
        links = {"children_left": left, "children_right": right, "children_default": left, "node_sample_weight": cover}
        splits = {"features": nodes.column[start:end], "thresholds": nodes.threshold[start:end]}
        members.append(links | splits | {"values": nodes.value[start:end, None]})
    explainer = shap.TreeExplainer({"trees": members})
    seconds, theirs = timed(lambda: explainer.shap_values(table.to_numpy()[:part], check_additivity=False))
    gap = np.abs(found.contributions.to_numpy()[:part] - theirs).max()
    case, agreement = "TreeSHAP, ranger, 100 unpruned trees (2,000 x 20)", f"largest difference {gap:.1e}"
    line(case, ours, "shap", seconds * len(X) / part, goal=10, agreement=agreement, agrees=gap < 1e-6)


def prediction() -> None:
    X, y = generated(100_000, 5)
    model = boosted(X[:2000], y[:2000], 4000, 0, max_leaves=13, grow_policy="lossguide")
    trees.from_model(model).predict(X[:1])
    conversion, ensemble = timed(lambda: trees.from_model(model), repeats=3)
    ours, values = timed(lambda: ensemble.predict(X), repeats=3)
    theirs, expected = timed(lambda: model.get_booster().inplace_predict(X), repeats=2)
    gap = np.abs(values - expected).max()
    agreement = f"largest difference {gap:.1e}; with {conversion:.3g} s to convert, {theirs / (ours + conversion):.1f}x"
    case = "Prediction, 4,000 trees of 13 leaves (100,000 x 5)"
    line(case, ours, "inplace_predict", theirs, goal=10, agreement=agreement, agrees=gap < 1e-4)


def fitted_gbm() -> tuple[list, dict]:
    """A gbm model of 3,000 trees and 100,000 rows, left in R as `fit` and `x`. Returns from_gbm's arguments."""
    from rpy2.robjects import r

    r("""
        set.seed(1)
        x <- as.data.frame(matrix(rnorm(5e5), ncol = 5))
        y <- sin(2 * x$V1) + x$V2 * x$V3 + rnorm(1e5)
        fit <- gbm::gbm.fit(x[1:1500, ], y[1:1500], distribution = "gaussian", n.trees = 3000,
                            interaction.depth = 12, shrinkage = 0.01, verbose = FALSE)
    """)
    vectors = [[np.array(vector) for vector in tree] for tree in r("fit$trees")]
    columns = {"var_type": [0] * 5, "var_levels": [[]] * 5, "var_names": list(r("names(x)"))}
    return vectors, columns | {"c_splits": [], "init_f": r("fit$initF")[0], "distribution": "gaussian"}


def gbm_prediction(part: int = 20_000) -> None:
    from rpy2.robjects import r

    vectors, fields = fitted_gbm()
    for case, change in (("complete", "NULL"), ("5% missing", "x[matrix(runif(5e5) < 0.05, ncol = 5)] <- NA")):
        r(change)
        X = np.array(r("as.matrix(x)"))
        from_gbm(vectors, **fields).predict(X[:1])
        ours, values = timed(lambda X=X: from_gbm(vectors, **fields).predict(X), repeats=3)
        seconds, expected = timed(lambda: np.array(r(f"predict(fit, x[1:{part}, ], n.trees = 3000)")))
        gap = np.abs(values[:part] - expected).max()
        name, theirs = f"Prediction, 3,000 gbm trees (100,000 x 5, {case})", seconds * len(X) / part
        line(name, ours, "predict.gbm", theirs, goal=40, agreement=f"largest difference {gap:.1e}", agrees=gap < 1e-9)


def at_scale(path: Path, rows: int, columns: int, call: str) -> str:
    """Time ``call`` on the saved ensemble in a new process. On Linux, its peak memory starts at this process's."""
    printed, peak = in_new_process(
        f"import numpy as np, residlens, timing; ensemble = residlens.load({str(path)!r});"
        f"X = np.random.default_rng(0).standard_normal(({rows}, {columns}), dtype=np.float32);"
        f"print(timing.timed(lambda: ensemble.{call})[0])"
    )
    return f"{float(printed):.3g} s, peak at most {peak:.2f} GiB"


def national_prediction() -> None:
    vectors, fields = fitted_gbm()
    with tempfile.TemporaryDirectory() as folder:
        path = from_gbm((vectors * 14)[:40_000], **fields).save(f"{folder}/trees")
        print("Prediction, 40,000 gbm trees (2,700,000 x 5):", at_scale(path, 2_700_000, 5, "predict(X)"))


def grouped_shap() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = trees.from_model(boosted(*generated(5000, 100), 100)).save(f"{folder}/trees")
        figures = at_scale(path, 10**6, 100, "shap(X, np.arange(100) // 10)")
    print("TreeSHAP in 10 groups, 100 trees (1,000,000 x 100, which is 0.37 GiB):", figures)


def first_call() -> None:
    X, y = generated(200, 5)
    with tempfile.TemporaryDirectory() as folder:
        path = trees.from_model(boosted(X, y, 5)).save(f"{folder}/trees")
        os.environ["NUMBA_CACHE_DIR"] = folder
        for state in ("compiling", "from the cache"):
            print(f"First prediction and TreeSHAP, {state}:", at_scale(path, 1, 5, "predict(X) + ensemble.shap(X)"))
        del os.environ["NUMBA_CACHE_DIR"]


CASES = {
    "shap": partial(shap_of_boosting, "300 trees of depth 6", 20_000, 65, goal=20),
    "few": partial(shap_of_boosting, "few columns", 20_000, 4),
    "missing": partial(shap_of_boosting, "20% missing", 20_000, 20, missing=0.2),
    "stumps": partial(shap_of_boosting, "1,000 stumps", 20_000, 20, count=1000, depth=1, part=10_000),
    "deep": shap_of_deep_forest,
    "lightgbm": shap_of_lightgbm,
    "ranger": shap_of_ranger,
    "million": partial(shap_of_boosting, "100 trees of depth 4", 10**6, 10, count=100, depth=4, part=10_000),
    "predict": prediction,
    "gbm": gbm_prediction,
    "national": national_prediction,
    "grouped": grouped_shap,
    "compile": first_call,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
