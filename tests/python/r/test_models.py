"""Against R's own predictions, on generated rows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import residlens as rl
from residlens.r.models import ModelInR, TreesFromR

pytestmark = pytest.mark.r

ROWS = """
    suppressMessages(library(caret))
    set.seed(1)
    whole <- data.frame(
        tied = round(rnorm(300), 1), `temp (C)` = runif(300, 1, 9), skewed = rlnorm(300), wet = runif(300) < 0.4,
        soil = factor(sample(letters[1:4], 300, TRUE), letters[4:1]), check.names = FALSE,
        grade = ordered(sample(c("low", "mid", "top"), 300, TRUE), c("low", "mid", "top")))
    whole$y <- with(whole, tied * (grade == "low") + sin(as.integer(soil)) + sin(`temp (C)`) + log(skewed) + wet)
    gappy <- whole
    for (name in c("tied", "soil", "grade")) gappy[sample(300, 30), name] <- NA
    numbers <- c("tied", "temp (C)", "skewed")
    by_gbm <- function(formula, ...) gbm::gbm(formula, ..., data = gappy, n.trees = 20, interaction.depth = 4)
    by_caret <- function(..., control = list()) caret::train(
        ..., method = "gbm", verbose = FALSE, trControl = do.call(caret::trainControl, c("none", control)),
        tuneGrid = data.frame(n.trees = 20, interaction.depth = 4, shrinkage = 0.2, n.minobsinnode = 5))
    NULL
"""


@pytest.fixture
def trained(r, tmp_path):
    """Train `fit` in R, and read it from its file."""
    r(ROWS)

    def train(code, **options):
        r(f"fit <- suppressWarnings({code}); saveRDS(fit, path)", path=tmp_path / "fit.rds")
        return rl.r.read_model(tmp_path / "fit.rds", **options)

    return train


def shuffled(table):
    return table[table.columns[::-1]].assign(extra="text")


@pytest.mark.parametrize(
    "code",
    [
        "by_gbm(y ~ tied + `temp (C)` + soil + grade, 'gaussian')",
        "by_gbm(y ~ log(skewed) + I(tied^2) + soil, 'laplace')",
        "by_gbm(as.numeric(y > 0) ~ tied + soil, 'bernoulli')",
        "by_gbm(y ~ tied, 'gaussian')",
        "by_gbm(y ~ tied + soil, 'gaussian', train.fraction = 0.3, shrinkage = 1)",
    ],
)
def test_gbm_matches_r_with_gaps_factors_and_shuffled_columns(r, trained, code):
    model, rows = trained(code), shuffled(r("gappy"))
    expected = r("suppressMessages(predict(fit, gappy, type = 'response'))")
    assert isinstance(model, TreesFromR)
    assert_allclose(model.predict(rows), expected, rtol=0, atol=1e-9)
    assert_allclose(model.predict(rows.iloc[[7]]), expected[[7]], rtol=0, atol=1e-9)


def test_values_on_and_beside_a_split_take_the_branch_that_r_takes(r, trained):
    model = trained("by_gbm(y ~ skewed, 'gaussian')")
    splits = r("unlist(lapply(fit$trees, function(tree) tree[[2]][tree[[1]] == 0]))")
    rows = pd.DataFrame({"skewed": [*splits, *np.nextafter(splits, 0), *np.nextafter(splits, 99)]})
    assert_allclose(model.predict(rows), r("predict(fit, rows, n.trees = 20)", rows=rows), rtol=0, atol=1e-9)


def test_fewer_trees_can_be_asked_for(r, trained):
    model = trained("by_gbm(y ~ tied + soil, 'gaussian')", trees=5)
    assert_allclose(model.predict(r("gappy")), r("predict(fit, gappy, n.trees = 5)"), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("by_caret(y ~ ., whole)", "whole"),
        ("by_caret(y ~ tied * soil + log(skewed) + grade, whole)", "whole"),
        ("by_caret(gappy[c(numbers, 'soil', 'grade')], gappy$y)", "gappy[c(numbers, 'soil', 'grade')]"),
        ("by_caret(y ~ ., whole, preProcess = c('center', 'scale', 'nzv'))", "whole"),
        ("by_caret(y ~ ., whole, preProcess = 'BoxCox')", "whole"),
        ("by_caret(y ~ ., whole, preProcess = 'range')", "whole"),
        ("by_caret(whole[numbers], whole$y, preProcess = 'YeoJohnson')", "whole[numbers]"),
        ("by_caret(gappy[numbers], gappy$y, preProcess = 'medianImpute')", "gappy[numbers]"),
        ("by_caret(y ~ ., whole, preProcess = 'pca')", "whole"),
    ],
)
def test_caret_matches_r_on_our_kernels(r, trained, code, rows):
    model, table = trained(code), shuffled(r(rows))
    assert isinstance(model, TreesFromR)
    assert_allclose(model.predict(table), r(f"predict(fit, {rows})"), rtol=0, atol=1e-9)
    explained = rl.explain(model, table[:5])
    assert set(explained.contributions) == set(model.variables)
    assert_allclose(explained.baseline + explained.contributions.sum(axis=1), model.predict(table[:5]), atol=1e-8)


def test_two_classes_give_the_probability_of_the_first(r, trained):
    model = trained("by_caret(whole[numbers], factor(ifelse(whole$y > 0, 'up', 'down')))")
    assert model.outcome == "down"
    assert_allclose(model.predict(r("whole")), r("predict(fit, whole[numbers], 'prob')$down"), rtol=0, atol=1e-9)


@pytest.mark.parametrize("code", ["by_gbm(y ~ soil + grade, 'gaussian')", "by_caret(y ~ soil + grade, whole)"])
def test_levels_are_matched_by_label_when_reordered_fewer_or_new(r, trained, code):
    model, rows = trained(code), r("whole")
    expected, kept = model.predict(rows), (rows["soil"] != "a").to_numpy()
    assert_array_equal(model.predict(rows.assign(soil=pd.Categorical(rows["soil"], list("badc")))), expected)
    assert_array_equal(model.predict(rows[kept].astype({"soil": str, "grade": str})), expected[kept])
    assert_array_equal(model.predict(rows.assign(soil="new")), model.predict(rows.assign(soil=None)))


@pytest.mark.parametrize(
    "code",
    [
        "by_caret(y ~ tied + soil, whole)",
        "caret::train(y ~ tied + soil, whole, method = 'knn', trControl = caret::trainControl('none'))",
    ],
)
def test_one_missing_value_among_100_rows_gives_100_rows_in_order(r, trained, code):
    model, rows = trained(code), r("whole[1:100, ]")
    found = model.predict(rows.assign(tied=rows["tied"].mask(rows.index == 40)))
    assert len(found) == 100
    assert_allclose(np.delete(found, 40), np.delete(r("predict(fit, whole[1:100, ])"), 40), rtol=0, atol=1e-9)


def test_shap_of_a_caret_gbm_equals_brute_force_in_r(r, trained):
    model = trained("by_caret(whole[numbers], whole$y, preProcess = c('center', 'scale'))")
    expected = r("""
        x <- as.matrix(predict(fit$preProcess, whole[1:4, numbers]))
        walk <- function(tree, row, known, node = 1) {
          variable <- tree[[1]][node] + 1
          if (variable == 0) return(tree[[2]][node])
          children <- c(tree[[3]][node], tree[[4]][node]) + 1
          if (variable %in% known) return(walk(tree, row, known, children[1 + (row[variable] >= tree[[2]][node])]))
          weighted.mean(sapply(children, walk, tree = tree, row = row, known = known), tree[[7]][children])
        }
        worth <- function(row, known) sum(sapply(fit$finalModel$trees, walk, row, known))
        orders <- list(1:3, c(1, 3, 2), c(2, 1, 3), c(2, 3, 1), c(3, 1, 2), 3:1)
        gains <- function(turn, row) diff(sapply(0:3, function(n) worth(row, head(turn, n))))[order(turn)]
        unname(t(apply(x, 1, function(row) rowMeans(sapply(orders, gains, row)))))
    """)
    assert_allclose(rl.explain(model, r("whole[1:4, ]")).contributions[model.variables], expected, atol=1e-9)


def test_any_other_model_is_explained_through_its_own_predict(r, trained, tmp_path):
    model = trained("caret::train(y ~ tied + skewed, whole, method = 'lm', trControl = caret::trainControl('none'))")
    rows, slopes = r("whole[1:30, c('tied', 'skewed')]"), r("coef(fit$finalModel)[-1]")
    assert isinstance(model, ModelInR)
    assert_allclose(rl.explain(model, rows, background=rows).contributions, (rows - rows.mean()) * slopes, atol=1e-8)
    with pytest.raises(rl.ResidlensError, match="needs R to predict"):
        model.save(tmp_path / "lm.rlens")


def test_a_model_of_components_gives_the_credit_to_its_variables(r, trained):
    model = trained("by_caret(whole[numbers], 3 * whole$tied, preProcess = 'pca')")
    importance = rl.explain(model, r("whole")).importance
    assert importance.index[0] == "tied" and importance.iloc[0] > 3 * importance.iloc[1]


def test_a_saved_model_needs_no_r_and_an_rds_file_says_how_to_get_it(r, trained, tmp_path):
    model, rows = trained("by_caret(y ~ ., whole, preProcess = 'pca')"), r("whole")
    model.save(tmp_path / "fit.rlens")
    rows.to_parquet(tmp_path / "rows.parquet")
    code = """
import sys; sys.modules["rpy2"] = None
import numpy, pandas, residlens as rl
numpy.save("found", rl.load("fit.rlens").predict(pandas.read_parquet("rows.parquet")))
try: rl.r.read_model("fit.rds")
except rl.ResidlensError as error: print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert_array_equal(np.load(tmp_path / "found.npy"), model.predict(rows))
    assert "pip install 'residlens[r]'" in done.stdout


def test_what_is_no_model_is_named(r, trained, tmp_path):
    with pytest.raises(rl.ResidlensError, match="is neither data nor a model"):
        trained("whole")
    (tmp_path / "text.rds").write_text("text")
    with pytest.raises(rl.ResidlensError, match=r"text\.rds' is damaged"):
        rl.r.read_model(tmp_path / "text.rds")
    with pytest.raises(rl.ResidlensError, match=r"lacks 'tied'.*Did you mean 'Tide'"):
        trained("by_gbm(y ~ tied, 'gaussian')").predict(pd.DataFrame({"Tide": [1.0]}))
