import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from residlens import ResidlensError
from residlens.trees.gbm import from_gbm

TABLE = """
    set.seed(1)
    x <- data.frame(
        tied = round(rnorm(400), 1), complete = runif(400),
        soil = factor(sample(letters[1:20], 400, TRUE), levels = letters[20:1]),
        grade = ordered(sample(c("low", "mid", "top"), 400, TRUE), levels = c("top", "low", "mid")))
    y <- x$tied * (x$grade == "low") + sin(as.integer(x$soil)) + sin(9 * x$complete)
    for (name in c("tied", "soil", "grade")) x[sample(400, 50), name] <- NA
    y <- y + is.na(x$soil)
"""


@pytest.fixture
def r():
    session = pytest.importorskip("rpy2.robjects").r
    session(TABLE)
    return session


def fit(r, distribution="'gaussian'", target="y", options=""):
    r(f"""fit <- gbm::gbm.fit(x, {target}, distribution = {distribution}, n.trees = 15, interaction.depth = 6,
                              shrinkage = 0.3, n.minobsinnode = 5, verbose = FALSE, {options})""")
    vectors = [[np.array(vector) for vector in tree] for tree in r("fit$trees")]
    ensemble = from_gbm(
        vectors,
        c_splits=[np.array(marks) for marks in r("fit$c.splits")],
        var_type=np.array(r("fit$var.type")),
        var_levels=[list(levels) for levels in r("fit$var.levels")],
        var_names=list(r("fit$var.names")),
        init_f=r("fit$initF")[0],
        distribution=r("fit$distribution$name")[0],
    )
    return ensemble, vectors


def table(r):
    labels = {name: list(r(f"ifelse(is.na(x${name}), '', as.character(x${name}))")) for name in ("soil", "grade")}
    return (
        pd.DataFrame(labels)
        .replace("", None)
        .assign(**{name: np.array(r(f"x${name}")) for name in ("tied", "complete")})
    )


@pytest.mark.r
@pytest.mark.parametrize(
    ("distribution", "target"),
    [
        *((f"'{name}'", "y") for name in ("gaussian", "laplace", "tdist")),
        *((f"'{name}'", "as.numeric(y > 0)") for name in ("bernoulli", "adaboost", "huberized")),
        ("'poisson'", "rpois(400, exp(y / 2))"),
        ("'coxph'", "survival::Surv(exp(y), rep(1, 400))"),
        ("list(name = 'quantile', alpha = 0.8)", "y"),
    ],
)
def test_predictions_equal_gbms_with_gaps_ties_and_new_levels(r, distribution, target):
    ensemble, _ = fit(r, distribution, target)
    r("""
        splits <- unlist(lapply(fit$trees, function(tree) tree[[2]][tree[[1]] == 1]))
        x$complete[1:300] <- rep_len(splits, 300) * rep(c(1, 1 - 2^-52, 1 + 2^-52), each = 100)
        x$complete[301:320] <- c(NA, Inf, -Inf, NA)
        x$soil <- factor(replace(as.character(x$soil), 1:9, "new"))
        x$grade <- ordered(replace(as.character(x$grade), 5:15, "new"))
    """)
    for kind in ("link", "response"):
        expected = np.array(r(f"predict(fit, x, n.trees = 15, type = '{kind}')"))
        assert_allclose(ensemble.predict(table(r), margin=kind == "link"), expected, atol=1e-12)


def branch(tree, node, row, c_splits):
    column, split = tree[0][node], tree[1][node]
    if np.isnan(row[column]):
        return tree[4][node]
    goes_left = c_splits[int(split)][int(row[column])] < 0 if column == 2 else row[column] < split
    return tree[2 if goes_left else 3][node]


@pytest.mark.r
def test_shap_equals_brute_force_with_covers_counted_from_the_rows(r, shapley):
    r("w <- runif(400, 0.2, 3)")
    ensemble, vectors = fit(r, options="w = w, bag.fraction = 1")
    c_splits, weights = [np.array(marks) for marks in r("fit$c.splits")], np.array(r("w"))
    X = np.array(r("cbind(x$tied, x$complete, as.numeric(x$soil) - 1, as.numeric(x$grade) - 1)"))
    covers = [np.zeros(len(tree[0])) for tree in vectors]
    for tree, cover in zip(vectors, covers, strict=True):
        for row, weight in zip(X, weights, strict=True):
            node = 0
            cover[0] += weight
            while tree[0][node] >= 0:
                node = branch(tree, node, row, c_splits)
                cover[node] += weight

    def expected(tree, cover, row, known, node=0):
        if tree[0][node] < 0:
            return tree[1][node]
        if tree[0][node] in known:
            return expected(tree, cover, row, known, branch(tree, node, row, c_splits))
        children = [links[node] for links in tree[2:5]]
        return sum(cover[child] * expected(tree, cover, row, known, child) for child in children) / cover[node]

    rows = np.vstack([X[:8], X[np.isnan(X).any(axis=1)][:6], [[0.3, np.nan, 2, 1], [np.nan] * 4]])
    for row, values, pairs in zip(rows, ensemble.shap(rows), ensemble.interactions(rows), strict=True):
        mean, single, paired = shapley(
            lambda known, row=row: sum(expected(*pair, row, known) for pair in zip(vectors, covers, strict=True)), 4
        )
        assert ensemble.baseline == pytest.approx(mean + r("fit$initF")[0], abs=1e-11)
        assert_allclose(values, single, atol=1e-11)
        assert_allclose(pairs, paired, atol=1e-11)


STUMP = [
    [0, -1, -1, -1],
    [0, 1, 2, 3],
    [1, -1, -1, -1],
    [2, -1, -1, -1],
    [3, -1, -1, -1],
    [0] * 4,
    [4, 1, 3, 4],
    [0] * 4,
]
FIELDS = {"c_splits": [[-1, 1, 0]], "var_type": 3, "var_levels": [list("abc")], "var_names": "soil", "init_f": 10}


def test_vectors_of_length_one_may_arrive_as_scalars():
    leaf = [-1, 0.5, -1, -1, -1, 0, 4, 0.5]
    ensemble = from_gbm([STUMP, leaf], **FIELDS, distribution="gaussian")
    assert_array_equal(ensemble.predict(pd.DataFrame({"soil": ["a", "b", "c", None]})), [11.5, 12.5, 13.5, 13.5])
    assert ensemble.baseline == 10.5 + (1 * 1 + 3 * 2) / 4


def test_multinomial_and_damaged_models_are_refused():
    with pytest.raises(ResidlensError, match="'multinomial'"):
        from_gbm([STUMP], **FIELDS, distribution="multinomial")
    with pytest.raises(ResidlensError, match="eight vectors"):
        from_gbm([STUMP[:7]], **FIELDS, distribution="gaussian")
    with pytest.raises(ResidlensError, match="loop"):
        from_gbm([[*STUMP[:2], [0, -1, -1, -1], *STUMP[3:]]], **FIELDS, distribution="gaussian")
