"""Models of R's other packages, against their own predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import residlens as rl
from residlens.r import models

pytestmark = pytest.mark.r

# Generated. `gappy` has gaps, and `plain` has numbers only.
ROWS = """
    set.seed(seed)
    whole <- data.frame(
        rain = round(rnorm(150), 1), air.temp = runif(150, 1, 9),
        soil = factor(sample(letters[1:4], 150, TRUE), letters[4:1]),
        grade = ordered(sample(c("low", "mid", "top"), 150, TRUE), c("low", "mid", "top")))
    y <- with(whole, rain * (grade == "low") + sin(as.integer(soil)) + log(air.temp))
    up <- factor(ifelse(y > median(y), "up", "down"))
    gappy <- whole
    for (name in c("rain", "air.temp")) gappy[c(1, sample(150, 15)), name] <- NA
    odd <- setNames(gappy, c("rain (mm)", "air temp", "2nd", "grade"))
    plain <- data.frame(`air temp` = whole$air.temp, rain = gappy$rain,
                        soil = 7 * as.integer(whole$soil), check.names = FALSE)
    both <- cbind(whole, y)
    aq <- na.omit(airquality)
    once <- caret::trainControl("none")
    by_ranger <- function(...) ranger::ranger(..., num.trees = 5, num.threads = 1)
    by_forest <- function(...) randomForest::randomForest(..., ntree = 5)
    tidy_forest <- function(engine, mode = "regression") parsnip::rand_forest(mode, engine, trees = 5)
    steps <- recipes::recipe(y ~ ., both) |> recipes::step_log(air.temp) |> recipes::step_dummy(soil, grade)
    attached <- function(code) withr::with_package("parsnip", code)
    NULL
"""

# The model, its rows, and its own predictions.
TREES = {
    "ranger": ("by_ranger(x = odd, y = y)", "odd", "predict(fit, rows)$predictions"),
    "ranger, new gaps": ("by_ranger(y ~ ., both, node.stats = TRUE)", "gappy", "predict(fit, rows)$predictions"),
    **{
        f"ranger, {mode}": (
            f"by_ranger(y ~ ., both, respect.unordered.factors = '{mode}')",
            "whole",
            "predict(fit, rows)$predictions",
        )
        for mode in ("order", "partition")
    },
    "ranger, chance": (
        "by_ranger(x = whole, y = up, probability = TRUE)",
        "whole",
        "predict(fit, rows)$pred[, 'down']",
    ),
    "ranger, 0 and 1": (
        "by_ranger(x = whole, y = as.numeric(whole$soil == 'a'), probability = TRUE, mtry = 4)",
        "whole",
        "rows$soil == 'a'",
    ),
    "ranger, votes": ("by_ranger(x = whole, y = up)", "whole", "rowMeans(predict(fit, rows, TRUE)$pred == 1)"),
    "randomForest": ("by_forest(y ~ ., both)", "whole", "predict(fit, rows)"),
    "randomForest, votes": ("by_forest(whole, up)", "whole", "predict(fit, rows, 'prob')[, 1]"),
    "xgboost": ("xgboost::xgboost(plain, y, nrounds = 4, nthreads = 1)", "plain", "predict(fit, rows)"),
    "xgboost, factors": ("xgboost::xgboost(odd, up, nrounds = 4, nthreads = 1)", "odd", "predict(fit, rows)"),
    "lightgbm": (
        """lightgbm::lgb.train(list(objective = 'l2', min_data_per_group = 5, num_threads = 1),
           nrounds = 4, verbose = -1, data = lightgbm::lgb.Dataset(as.matrix(plain), label = y,
           categorical_feature = 3))""",
        "plain",
        "predict(fit, as.matrix(rows))",
    ),
}
WRAPPED = {
    "caret, rf": "caret::train(y ~ ., both, method = 'rf', trControl = once, ntree = 5)",
    "caret, ranger": "caret::train(whole, y, 'ranger', trControl = once, num.trees = 5, preProcess = 'scale')",
    "caret, recipe": "caret::train(steps, both, 'ranger', trControl = once, num.trees = 5)",
    "parsnip": "parsnip::fit(tidy_forest('ranger'), y ~ ., both)",
    "parsnip, xy": "parsnip::fit_xy(tidy_forest('randomForest'), whole, y)",
    "parsnip, xgboost": "attached(fit(boost_tree('regression', trees = 4), y ~ ., both))",
    "workflow": "parsnip::fit(workflows::workflow(steps, tidy_forest('ranger')), both)",
    "workflow, formula": "parsnip::fit(workflows::workflow(y ~ ., parsnip::boost_tree('regression', trees = 4)), both)",
}


@pytest.fixture(scope="module")
def trained(r):
    def train(code, seed=1):
        r(ROWS, seed=seed)
        return r(f"fit <- suppressMessages(suppressWarnings({code}))")

    return train


def total(found):
    margin = found.baseline + found.contributions.sum(axis=1)
    return 1 / (1 + np.exp(-margin)) if found.link == "logit" else margin


def assert_exact(model, rows, expected):
    given = rows.iloc[:, ::-1].assign(extra="text")
    found = rl.explain(model, given)
    assert found.exact and "model's trees" in found.notes[0], found.notes
    assert set(found.contributions) == set(rows)
    assert_allclose(total(found), expected, atol=1e-5)
    assert_allclose(model.predict(given), expected, atol=1e-5)
    return found


@pytest.mark.parametrize("name", TREES)
@settings(max_examples=2, deadline=None, derandomize=True, phases=[Phase.generate])
@given(seed=st.integers(0, 999))
def test_trees_are_exact_with_factors_gaps_odd_names_and_shuffled_columns(r, trained, name, seed):
    code, rows, own = TREES[name]
    assert_exact(trained(code, seed), r(f"rows <- {rows}"), r(f"as.double({own})"))


@pytest.mark.parametrize("name", WRAPPED)
def test_trees_inside_caret_and_tidymodels_are_exact(r, trained, name):
    model, rows = trained(WRAPPED[name]), r("whole")
    found = assert_exact(
        model, rows.astype({"soil": str, "grade": str}), r("as.double(unlist(attached(predict(fit, whole))))")
    )
    assert found.importance["soil"] > 0.05
    if name in ("caret, rf", "caret, recipe", "workflow"):
        assert "counted from 150 training rows" in found.notes[-1]
        assert_allclose(rl.explain(model, rows[:1]).contributions, found.contributions[:1], atol=1e-12)


def test_a_forests_shap_equals_brute_force_on_the_rows_that_gave_its_cover(r, trained):
    model, rows = trained("by_ranger(y ~ rain + air.temp + grade, both, max.depth = 4)"), r("whole")
    expected = r("""
        x <- data.matrix(whole[fit$forest$independent.variable.names])
        walk <- function(tree, row, known, node = 1, here = x) {
          if (tree$terminal[node]) return(tree$prediction[node])
          column <- tree$splitvarID[node] + 1
          left <- here[, column] <= tree$splitval[node]
          share <- if (column %in% known) row[column] <= tree$splitval[node] else mean(left)
          share * walk(tree, row, known, tree$leftChild[node] + 1, here[left, , drop = FALSE]) +
            (1 - share) * walk(tree, row, known, tree$rightChild[node] + 1, here[!left, , drop = FALSE])
        }
        forest <- lapply(1:5, function(tree) as.list(ranger::treeInfo(fit, tree)))
        worth <- function(row, known) mean(sapply(forest, walk, row, known))
        orders <- list(1:3, c(1, 3, 2), c(2, 1, 3), c(2, 3, 1), c(3, 1, 2), 3:1)
        gains <- function(turn, row) diff(sapply(0:3, function(n) worth(row, head(turn, n))))[order(turn)]
        unname(t(apply(x[1:3, ], 1, function(row) rowMeans(sapply(orders, gains, row)))))
    """)
    found = rl.explain(model, rows[:3], background=rows)
    assert_allclose(found.contributions, expected, atol=1e-12)
    assert "counted from the 150 background rows" in found.notes[0]
    assert "counted from the 150 explained rows" in rl.explain(model, rows).notes[0]
    assert "'grade' has a label that the model never saw" in rl.explain(model, rows.assign(grade="new")).notes[-1]
    with pytest.raises(rl.ResidlensError, match="background="):
        rl.explain(model, rows[:1])


def test_a_forest_is_saved_and_gives_no_answer_where_r_gives_none(r, trained, tmp_path):
    model, rows, expected = trained("by_forest(y ~ rain + soil, both)"), r("gappy"), r("as.double(predict(fit, gappy))")
    assert np.isnan(expected).any()
    for form in (rl.load(model.save(tmp_path / "forest.rlens")), pickle.loads(pickle.dumps(model))):
        assert_allclose(form.predict(rows), expected, atol=1e-12)
    with pytest.raises(rl.ResidlensError, match="predicts nothing for"):
        rl.explain(model, rows)


@pytest.mark.parametrize("code", ["by_ranger(y ~ ., both)", WRAPPED["caret, rf"], WRAPPED["parsnip"]])
def test_a_broken_importer_is_caught(r, trained, monkeypatch, code):
    sound = models.from_forest
    monkeypatch.setattr(models, "from_forest", lambda nodes, *rest: sound(nodes | {"split": nodes["split"] + 1}, *rest))
    found = rl.explain(trained(code), r("whole[1:3, ]"), background=r("whole[1:4, ]"))
    assert "own predict was used" in found.notes[-1]
    assert_allclose(
        total(found), r("found <- predict(fit, whole[1:3, ]); as.double(if (is.list(found)) found[[1]] else found)")
    )


def test_columns_that_mix_variables_go_through_predict(r, trained):
    model = trained(
        "parsnip::fit(workflows::workflow(recipes::step_interact(steps, ~ rain:air.temp), tidy_forest('ranger')), both)"
    )
    found = rl.explain(model, r("whole[1:2, ]"))
    assert found.exact is False and "mix several variables" in found.notes[-1]
    assert_allclose(total(found), r("predict(fit, whole[1:2, ])$.pred"))


def test_a_caret_recipe_is_applied(r, trained):
    model = trained("""caret::train(recipes::recipe(Ozone ~ Wind + Temp, aq) |> recipes::step_normalize(Wind, Temp),
                                    aq, method = "lm", trControl = once)""")
    assert model.predict(r("aq"))[0] == pytest.approx(30.74, abs=0.005)


@pytest.mark.parametrize(
    "code", ["lm(Ozone ~ Wind + log(Temp) + factor(Month), airquality)", "mgcv::gam(Ozone ~ s(Wind) + Temp, data = aq)"]
)
def test_an_additive_model_gives_its_terms(r, trained, code):
    model, rows = trained(code), r("rows <- aq[1:40, ]")
    terms = r("as.data.frame(scale(predict(fit, airquality[rownames(fit$model), ], type = 'terms'), scale = FALSE))")
    terms.index = r("as.integer(rownames(fit$model))") - 1
    found = rl.explain(model, rows)
    assert found.exact
    for name in found.contributions:
        assert_allclose(found.contributions[name], terms.filter(like=name).iloc[:, 0][rows.index], atol=1e-9)


@pytest.mark.parametrize(
    ("code", "variables"),
    [
        ("lm(Ozone ~ Wind, aq, offset = Temp)", "Wind Temp"),
        ("glm(Ozone ~ Wind, poisson, aq, offset = log(Temp))", "Wind Temp"),
        ("{k <- 2; lm(Ozone ~ poly(Wind, k), aq)}", "Wind"),
        ("{k <- 2; lm(Ozone ~ poly(Wind, k), aq[-1, ])}", "Wind"),
        ("{Temp <- 3; lm(Ozone ~ Wind + I(Wind * Temp), aq[-1, ])}", "Wind Temp"),
        ("nls(Ozone ~ a * Temp / Wind^b, aq, list(a = 1, b = 1))", "Temp Wind"),
        ("Cubist::cubist(aq[c('Wind', 'Temp')], aq$Ozone)", "Wind Temp"),
        ("nlme::lme(Ozone ~ Wind, aq, random = ~ 1 | Month)", "Wind Month"),
        ("loess(Ozone ~ Wind + Temp, aq)", "Wind Temp"),
    ],
)
def test_any_other_model_answers_through_its_own_predict(r, trained, code, variables):
    model, rows = trained(code), r("aq[1:4, ]").iloc[:, ::-1]
    found = rl.explain(model, rows)
    assert list(found.contributions) == variables.split()
    assert_allclose(total(found), r("as.double(predict(fit, aq[1:4, ], type = 'response'))"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("lm(y ~ I(rain - mean(rain)) + soil, both)", "changes with the rows"),
        ("by_forest(y ~ rain + soil, transform(both, soil = as.character(soil)))", "keeps no labels"),
    ],
)
def test_a_model_whose_answer_for_a_row_depends_on_the_others_is_refused(r, trained, code, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.explain(trained(code), r("whole").astype({"soil": str}))


def test_a_date_reaches_the_model_as_a_date(r, trained):
    model = trained("{days <- data.frame(day = as.Date('2020-01-01') + 1:30, y = 1:30); lm(y ~ day, days)}")
    assert_allclose(total(rl.explain(model, pd.DataFrame({"day": pd.date_range("2020-01-02", periods=3)}))), [1, 2, 3])


@pytest.mark.parametrize("term", ["log(air.temp)", "scale(log(air.temp))"])
def test_gbm_does_not_take_an_undefined_log_for_a_missing_value(r, trained, term, tmp_path):
    model = trained(f"gbm::gbm(y ~ {term} + rain, 'gaussian', both)")
    rows = r("rows <- data.frame(air.temp = c(-1, NA, 1000), rain = 0)")
    found = rl.explain(model, rows)
    assert "model's trees" in found.notes[0]
    assert found.predicted[0] == found.predicted[2] != found.predicted[1]
    if term.startswith("log"):
        expected = r("suppressWarnings(predict(fit, rows, n.trees = 100))")
        assert_allclose(rl.load(model.save(tmp_path / "fit.rlens")).predict(rows), expected)


@pytest.mark.parametrize(
    ("code", "expected", "outcome"),
    [
        ("rpart::rpart(y ~ rain + soil, both)", "predict(fit, whole)", None),
        ("rpart::rpart(up ~ rain + soil, whole)", "predict(fit, whole)[, 'down']", "down"),
        ("glm(up ~ rain + soil, binomial, whole)", "fitted(fit)", "up"),
    ],
)
def test_rpart_and_glm_use_their_training_rows_and_name_their_class(r, trained, code, expected, outcome):
    found = rl.explain(trained(code), r("whole[1:3, ]"))
    assert_allclose(total(found), r(f"as.double({expected})")[:3])
    assert "150 training rows" in found.notes[0]
    assert found.notes[1:] == ([f"What is explained is the probability of the class {outcome!r}."] if outcome else [])


def test_a_factor_that_a_model_knows_only_by_its_codes_is_noted_or_refused(r, trained):
    model = trained("xgboost::xgboost(whole[c('rain', 'soil')], y, nrounds = 2, nthreads = 1)")
    assert "same order: 'd', 'c', 'b'" in rl.explain(model, r("whole")).notes[-1]
    model = trained("""lightgbm::lgb.train(list(num_threads = 1, min_data_per_group = 5), nrounds = 2, verbose = -1,
        lightgbm::lgb.Dataset(data.matrix(whole), label = y, categorical_feature = "soil"))""")
    for use in (model.predict, lambda rows: rl.explain(model, rows)):
        with pytest.raises(rl.ResidlensError, match="'soil' holds labels"):
            use(r("transform(whole, grade = as.integer(grade))"))


@pytest.mark.parametrize("fit", ["by_ranger", "lm"])
def test_a_level_with_a_leading_zero_is_found_by_its_number(r, trained, fit):
    model = trained(f"{fit}(y ~ soil, rows <- transform(both, soil = factor(sprintf('%02d', soil))))")
    assert_allclose(model.predict(r("transform(both, soil = as.integer(soil))")), model.predict(r("rows")))
