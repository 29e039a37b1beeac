"""Regionalisation against caret, gbm and hydroGOF: python benchmarks/bench_regionalise.py [case ...]

Every roughness here is generated. `law` and `tuning` use real attributes, and the other cases generated ones.
hydroGOF lives apart, since it can spoil an environment that has Python: see docs/rating-curves.md.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import residlens as rl
from residlens.dispatch import cores
from residlens.regionalisation.validation import plan
from roughness import PREDICTORS, bent_law, generated_reaches, power_law, real_reaches, with_noise
from timing import data_folder, in_new_process, line, timed

NETWORK = 2_700_000
PEER_R = Path(__file__).parents[1] / ".peers/r/bin/Rscript"


def in_r(code: str, program: Path | str = "Rscript", **tables: pd.DataFrame) -> np.ndarray:
    """Run R with ``tables`` as data frames, and return the numbers that the code leaves in `out`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(f"{folder}/{name}", index=False)
        reading = "".join(f"{name} <- read.csv('{name}')\n" for name in tables)
        Path(folder, "run.R").write_text(f"{reading}{code}\nwriteLines(sprintf('%.17g', out), 'out')")
        done = subprocess.run([program, "run.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return np.loadtxt(f"{folder}/out", ndmin=1)


def logs(reaches: pd.DataFrame) -> pd.DataFrame:
    return np.log(reaches[[name for name in (*PREDICTORS, "n") if name in reaches]])


def law() -> None:
    reaches = real_reaches(data_folder())
    reaches["n"], held = with_noise(power_law(reaches)), np.random.default_rng(1).random(len(reaches)) < 0.25
    rl.regionalise(reaches.head(200), target="n", predictors=PREDICTORS, trials=1)
    for trend in (None, False):
        seconds, result = timed(partial(rl.regionalise, reaches[~held], target="n", predictors=PREDICTORS, trend=trend))
        error = (result.predict(reaches[held]) / power_law(reaches[held]) - 1).abs().dropna()
        figures = f"mean {error.mean():.1%}, 95th percentile {error.quantile(0.95):.1%}, largest {error.max():.1%}"
        print(f"Power law, trend={trend}, {len(error)} held-out reaches (goal 8%): {figures}; {seconds:.2g} s")


def split(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sound real reaches with a generated n: three quarters to train on, and the rest."""
    reaches = real_reaches(data_folder())
    reaches = reaches[(reaches[PREDICTORS] > 1e-5).all(axis=1)]
    held = np.random.default_rng(seed).random(len(reaches)) < 0.25
    train, test = reaches[~held], reaches[held]
    noisy = with_noise(bent_law(train), 2 * seed - 2), with_noise(bent_law(test), 2 * seed - 1)
    return train.assign(n=noisy[0]), test.assign(n=noisy[1])


def tuned_by_caret(seed: int) -> np.ndarray:
    """Its time, and then its held-out predictions. It is credited with a perfect speed-up on every core."""
    train, test = split(seed)
    folds = plan(np.zeros(len(train)), np.arange(len(train)), "cv", None, None, 0).folds
    code = f"""
        grid <- expand.grid(interaction.depth = 1:7, n.trees = seq(500, 2000, 500),
                            shrinkage = seq(0.025, 0.1, 0.025), n.minobsinnode = c(5, 10, 15))
        control <- caret::trainControl("cv", index = lapply(folds, function(fold) which(fold == 1)))
        set.seed(182)
        spent <- system.time(fit <- caret::train(n ~ ., train, method = "gbm", trControl = control, tuneGrid = grid,
                                                 bag.fraction = 0.3, verbose = FALSE))
        out <- c(spent[["user.self"]] / {cores()}, predict(fit, test))
    """
    member = {f"f{k}": np.isin(range(len(train)), fold.train).astype(int) for k, fold in enumerate(folds)}
    return in_r(code, train=logs(train), test=logs(test), folds=pd.DataFrame(member))


def tuning() -> None:
    """Both search depth 1 to 7, 500 to 2,000 trees, shrinkage 0.025 to 0.1 and leaves of 5 to 15, on the same folds.

    One reach on the wrong side of the law's step moves a split's RMSE by 2%, so three splits are pooled.
    """
    ranges = {"depth": (1, 7), "trees": (500, 2000), "shrinkage": (0.025, 0.1), "leaf": (5, 15)}
    options = {"predictors": PREDICTORS, "log": True, "validation": "cv", "ranges": ranges, "per_region": None}
    fit, caret = partial(rl.regionalise, target="n", **options), {seed: tuned_by_caret(seed) for seed in (1, 2, 3)}
    fit(split(1)[0].head(100), trials=1)
    for trend in (None, False):
        rows = []
        for seed, (theirs, *predicted) in caret.items():
            train, test = split(seed)
            ours, result = timed(partial(fit, train, trend=trend))
            errors = [rl.metrics.rmse(np.log(test["n"]), one) for one in (np.log(result.predict(test)), predicted)]
            print(f"  split {seed}: held-out RMSE {errors[0]:.4f} against {errors[1]:.4f}")
            rows.append([ours, theirs, *np.square(errors)])
        ours, theirs, *squares = np.mean(rows, axis=0)
        excess = np.sqrt(squares[0] / squares[1]) - 1
        agreement = f"held-out RMSE {excess:+.1%} (goal at most +1%)"
        line(f"Tuning, trend={trend}", ours, "caret", theirs, goal=10, agreement=agreement, agrees=excess <= 0.01)


def optimism_by_caret(reaches: pd.DataFrame) -> float:
    """caret's estimate for a linear model, on the resamples that `regionalise` draws with seed 0."""
    folds = plan(np.zeros(len(reaches)), np.arange(len(reaches)), "optimism", None, None, 0).folds
    code = """
        control <- caret::trainControl("optimism_boot", index = as.list(drawn))
        out <- caret::train(n ~ ., train, method = "lm", trControl = control)$results$RMSE
    """
    drawn = pd.DataFrame({f"Resample{number}": fold.train + 1 for number, fold in enumerate(folds)})
    return float(in_r(code, train=logs(reaches), drawn=drawn)[0])


def optimism() -> None:
    from sklearn.linear_model import LinearRegression

    reaches = generated_reaches(400).assign(n=lambda table: with_noise(bent_law(table)))
    result = rl.regionalise(reaches, target="n", log=True, learner=LinearRegression(), validation="optimism")
    agree("Optimism bootstrap against caret", result.scores["rmse"]["optimism bootstrap"], optimism_by_caret(reaches))


def rating() -> None:
    gaugings = pd.read_csv(data_folder() / "rivers/gaugings_minnesota_jordan.csv")
    channel = {"width": 100, "slope": 1e-4, "datum": 0.47, "bank": 5.8}
    result = rl.models.fit_roughness(gaugings, stage="stage_ft", flow="discharge_cfs", units="us", **channel)
    n, nrmse = result.reaches.loc[0, ["n", "nrmse"]]
    print(f"Minnesota River, {len(result.points)} gaugings: n = {n:.4f}, {n / 0.0338 - 1:+.1%} from 0.0338 (goal 15%)")
    if not PEER_R.exists():
        print("nRMSE is not compared: there is no hydroGOF in .peers/r. docs/rating-curves.md says how to add it.")
        return
    code = """
        unrounded <- hydroGOF:::nrmse.default
        environment(unrounded) <- list2env(list(round = function(x, ...) x), parent = asNamespace("hydroGOF"))
        out <- unrounded(points$synthetic, points$recorded, norm = "maxmin")
    """
    agree("nRMSE against hydroGOF before its rounding", nrmse, in_r(code, PEER_R, points=result.points)[0])


def agree(case: str, ours: float, theirs: float) -> None:
    print(f"{case}: {ours:.15g} and {theirs:.15g}")
    if not np.isclose(ours, theirs, rtol=1e-10, atol=0):
        raise SystemExit(f"{case}: the results do not agree")


def prepare_network(folder: Path, rows: int, part: int = 5000) -> None:
    """Train and import a gbm of 40,000 trees, time `predict.gbm` on ``part``, and write a network of ``rows``."""
    gauges = generated_reaches(1000).assign(n=lambda table: with_noise(bent_law(table)))
    code = f"""
        set.seed(182)
        fit <- gbm::gbm.fit(train[-6], train$n, distribution = "gaussian", n.trees = 40000, interaction.depth = 12,
                            shrinkage = 0.005, bag.fraction = 0.3, n.minobsinnode = 5, verbose = FALSE)
        saveRDS(fit, {str(folder / "fit.rds")!r}, compress = FALSE)
        spent <- system.time(predicted <- predict(fit, test, n.trees = 40000))
        out <- c(spent[["user.self"]] / nrow(test), exp(predicted))
    """
    network = generated_reaches(rows, regions=18, seed=1)
    network.to_csv(folder / "network.csv", index=False)
    np.save(folder / "gbm.npy", in_r(code, train=logs(gauges), test=logs(network.head(part))))
    rl.regionalise(gauges, target="n", model=folder / "fit.rds", log=True, above=False).save(folder / "model.rlens")


def predict_network(folder: Path) -> None:
    """From a CSV file to a CSV file, in a new process. The time includes loading the model."""
    printed, peak = in_new_process(
        f"import os, residlens, timing; os.chdir({str(folder)!r}); print(timing.timed("
        "lambda: residlens.load('model.rlens').predict_file('network.csv', 'out.csv'))[0])"
    )
    (each, *expected), found = np.load(folder / "gbm.npy"), pd.read_csv(folder / "out.csv", usecols=["n"])["n"]
    gap = np.abs(found[: len(expected)] / expected - 1).max()
    agreement = f"largest relative difference {gap:.1e}; peak memory {peak:.2f} GiB (goal 2)"
    case, agrees = f"40,000 gbm trees, {len(found):,} reaches", gap < 1e-9 and found.notna().all()
    line(case, float(printed), "predict.gbm", each * len(found), goal=40, agreement=agreement, agrees=agrees)


def national() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Apart, since a child's peak memory starts at its parent's.
        in_new_process(f"import bench_regionalise as b; b.prepare_network(b.Path({folder!r}), b.NETWORK)")
        predict_network(Path(folder))


CASES = {"law": law, "tuning": tuning, "optimism": optimism, "rating": rating, "national": national}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
