"""Learners and models of R, against R's own predictions."""

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from bench_regionalise import in_r, logs
from residlens.learners.boosting import EarlyStopping
from residlens.regionalisation.boosting import GbmFold
from residlens.regionalisation.options import checked_options
from residlens.stats.folds import Fold
from roughness import PREDICTORS, generated_reaches, power_law

pytestmark = pytest.mark.r


@pytest.fixture(scope="module")
def trained(reaches, tmp_path_factory):
    """The folder of three models that were trained in R, and their predictions in the units of n."""
    folder = tmp_path_factory.mktemp("models")
    code = f"""
        library(caret)
        set.seed(182)
        once <- caret::trainControl("none")
        grid <- data.frame(interaction.depth = 4, n.trees = 200, shrinkage = 0.05, n.minobsinnode = 5)
        fits <- list(
          paper = caret::train(n ~ ., logged, method = "gbm", trControl = once, tuneGrid = grid, bag.fraction = 0.3,
                               verbose = FALSE),
          formula = gbm::gbm(log(n) ~ log(slope) + arbolatesu, "gaussian", plain, n.trees = 200),
          knn = caret::train(n ~ slope + arbolatesu, logged, method = "knn", trControl = once,
                             tuneGrid = data.frame(k = 5))
        )
        for (name in names(fits)) saveRDS(fits[[name]], file.path({str(folder)!r}, paste0(name, ".rds")))
        out <- exp(c(predict(fits$paper, logged), predict(fits$formula, plain, 200), predict(fits$knn, logged)))
    """
    predicted = in_r(code, logged=logs(reaches), plain=reaches[[*PREDICTORS, "n"]])
    return folder, dict(zip(["paper", "formula", "knn"], predicted.reshape(3, -1), strict=True))


@pytest.mark.parametrize(("name", "log"), [("paper", True), ("formula", ["n"])])
def test_a_model_trained_in_r_predicts_as_r_does_with_its_stated_logs(reaches, trained, quickly, tmp_path, name, log):
    result = quickly(reaches, model=trained[0] / f"{name}.rds", log=log)
    loaded = rl.load(result.save(tmp_path / "model.rlens"))
    assert np.allclose(loaded.predict(reaches.iloc[:, ::-1]), trained[1][name], rtol=1e-12, atol=0)
    assert np.allclose(np.exp(result.baseline + result.contributions.sum(axis=1)), trained[1][name])
    assert result.importance.index[0] == "slope"


def test_a_model_that_only_r_can_run_still_gives_its_report_and_predictions(reaches, trained, cli, tmp_path):
    reaches.head(25).to_csv(source := tmp_path / "reaches.csv", index=False)
    given = ["--target", "n", "--model", trained[0] / "knn.rds", "--log", "all"]
    assert cli("regionalise", source, *given, "-o", tmp_path / "out")[0] == 0
    assert np.allclose(pd.read_csv(tmp_path / "out/predictions.csv")["n"], trained[1]["knn"][:25])
    assert "cannot predict" in (tmp_path / "out/report.html").read_text()
    assert "saved without its model" in cli("predict", tmp_path / "out", source, "-o", tmp_path / "again.csv")[2]


def test_gbm_is_tuned_within_the_ranges_and_learns_the_law(reaches, quickly, tmp_path):
    ranges, new = {"trees": (100, 300), "depth": (2, 3)}, generated_reaches(500, seed=1)
    result = quickly(reaches, learner="gbm", trials=2, folds=2, ranges=ranges, trend=False, region=False, repeats=1)
    predicted = rl.load(result.save(tmp_path / "model.rlens")).predict(new)
    assert (predicted / power_law(new) - 1).abs().mean() < 0.08
    assert (result.settings["learner"], result.settings["bag_fraction"]) == ("gbm", 0.3)
    assert result.transfer.surface.form.n_trees == result.settings["trees"] and 100 <= result.settings["trees"] <= 300


def test_the_error_that_chooses_gbm_s_length_is_that_of_a_gbm_of_that_length(reaches):
    unset = dict.fromkeys(["model", "preset", "log", "above", "validation", "folds", "repeats", "trials", "ranges"])
    options = checked_options(**unset, learner="gbm", method="grouped", trend=None, per_region=None, seed=0)
    X, y, fold = logs(reaches)[PREDICTORS], logs(reaches)["n"].to_numpy(), Fold(np.arange(20), np.arange(20, 320))
    booster, settings = GbmFold(X, y, fold, options), {"trend": False, "depth": 2, "shrinkage": 0.1, "leaf": 15}
    errors = (booster.surface(settings | {"trees": 30}).predict(X) - y)[fold.test]
    curve = booster.curve(settings, EarlyStopping(np.array([10, 30, 90]), patience=5), 0)
    assert curve[1] == pytest.approx(np.sum(errors**2) / y.var())


def test_any_other_method_of_caret_is_a_learner(reaches, quickly):
    table = reaches.head(40)
    ours, theirs = (quickly(table, folds=2, **given) for given in ({}, {"learner": rl.r.caret("lm")}))
    assert np.allclose(theirs.gauges["held_out"], ours.gauges["held_out"])
