"""What R's formulas and factors do to a variable, on generated rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import residlens as rl

pytestmark = pytest.mark.r

ROWS = """
    set.seed(1)
    rows <- data.frame(a = rnorm(200), b = runif(200, 1, 5), wet = runif(200) < 0.5)
    rows$code <- sample(c(1, 1e5, 2e5), 200, TRUE)
    rows$depth <- sample(c(1e-4, 0.1 + 0.2, 1 / 3), 200, TRUE)
    rows$n <- with(rows, exp((a + log(b) + wet + (code == 1e5) + (depth == 1 / 3)) / 5))
    by_gbm <- function(formula, data = rows) gbm::gbm(formula, "gaussian", data, n.trees = 40, interaction.depth = 3)
    NULL
"""


@pytest.fixture
def trained(r, tmp_path):
    """Train `fit` in R, and give the model, the rows, and R's predictions for them."""
    r(ROWS)

    def train(code, rows="rows"):
        r(f"fit <- {code}; saveRDS(fit, path)", path=tmp_path / "fit.rds")
        return rl.r.read_model(tmp_path / "fit.rds"), r("rows"), r(f"suppressMessages(predict(fit, {rows}))")

    return train


@pytest.mark.parametrize(
    "code",
    [
        "by_gbm(n ~ factor(code))",
        "by_gbm(n ~ factor(wet) + a)",
        "by_gbm(n ~ factor(depth))",
        "by_gbm(n ~ a * b)",
        "by_gbm(n ~ sin(2 * pi * b / 5) + a)",
        "by_gbm(n ~ scale(b) + factor(code))",
        "lm(n ~ cos(pi * b) + a, rows)",
        "rpart::rpart(n ~ a + b, rows)",
    ],
)
def test_some_rows_get_what_r_predicts_for_them_among_all(trained, code):
    model, rows, expected = trained(code)
    assert_allclose(model.predict(rows[:30]), expected[:30], rtol=0, atol=1e-9)


@pytest.mark.parametrize("train", ["by_gbm", "lm"])
def test_a_level_is_found_as_python_writes_it(trained, train):
    factors = "transform(rows, code = factor(code), wet = factor(wet))"
    model, rows, expected = trained(f"{train}(n ~ code + wet, {factors})", factors)
    for given in (rows, rows.astype({"code": int}).astype(str)):
        assert_allclose(model.predict(given), expected, rtol=0, atol=1e-9)


def test_a_column_named_pi_stays_a_variable(trained):
    model, _, _ = trained("by_gbm(n ~ I(pi * a), transform(rows, pi = b))", "transform(rows, pi = b)")
    assert model.variables == ["pi", "a"]


def test_a_model_that_gives_no_single_number_is_refused(trained):
    model, rows, _ = trained("lm(cbind(a, b) ~ n, rows)")
    with pytest.raises(rl.ResidlensError, match="one number for each row"):
        model.predict(rows)


@pytest.mark.parametrize(
    ("formula", "log", "message"),
    [
        ("log(n) ~ a + b", False, "Add 'n' to log="),
        ("log(n) ~ a + log(b)", ["n", "b"], "Leave 'b' out of log="),
        ("log10(n) ~ a + b", ["n"], "only a natural log"),
        ("sqrt(n) ~ a + b", False, "only a natural log"),
    ],
)
def test_logs_that_contradict_the_formula_are_refused_even_with_no_gauges(trained, formula, log, message):
    model, rows, _ = trained(f"by_gbm({formula})")
    with pytest.raises(rl.ResidlensError, match=message):
        rl.regionalise(rows[["a", "b"]], target="n", model=model, log=log)


def test_a_reach_beyond_what_a_model_of_logs_was_trained_on_is_marked(trained):
    model, rows, expected = trained("by_gbm(n ~ b, log(rows[c('n', 'b')]))", "log(rows['b'])")
    adopted = rl.regionalise(rows[["b"]][:50], target="n", model=model, log=True)
    found = adopted.predict_table(rows)
    assert_allclose(found["n"], np.exp(expected))
    assert not found["out_of_range"].any()
    assert adopted.predict_table(rows[:3].assign(b=[0.9, 3, 5.1]))["out_of_range"].tolist() == [True, False, True]


def test_the_labels_of_a_log_axis_do_not_collide(trained):
    model, rows, _ = trained("by_gbm(log(n) ~ a + b, transform(rows, n = n^2))")
    ax = rl.regionalise(rows.assign(n=rows["n"] ** 2), target="n", model=model, log=["n"]).plot("gauges")
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels(which="both") if label.get_text()]
    assert ax.get_xscale() == "log"
    assert len(boxes) > 2
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
