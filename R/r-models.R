#' Use a fitted model
#'
#' [diagnose()], [explain()] and [regionalise()] take a fitted model as it is. `read_model()` converts one once, for
#' fast prediction or for [save_result()]. The trees of gbm, ranger, randomForest, xgboost and lightgbm, with caret's
#' formula coding and `preProcess`, then run on the engine's kernels and need no R. Each call checks them against the
#' model's own `predict` on a sample of the rows, and uses that, with a warning, if they differ. Any other model answers
#' through its own `predict`.
#'
#' @param model A fitted model, or its `.rds` file.
#' @param trees How many of a gbm's trees to use. By default, as many as `predict.gbm` would.
#' @return A model with a [predict()][results] method, on the scale of the response. Columns are matched by name and
#'   factor levels by label, and each row gets a value or `NA`.
#' @examplesIf requireNamespace("gbm", quietly = TRUE)
#' fit <- gbm::gbm(Ozone ~ Wind + Temp, "gaussian", na.omit(airquality), n.trees = 30)
#' predict(read_model(fit), head(airquality))
#' @export
read_model <- function(model, trees = NULL) {
  if (is.character(model)) {
    return(engine("r.read_model", list(model), list(trees = trees)))
  }
  described <- tryCatch(bridge()$describe_model(model, trees), error = function(error) fail(conditionMessage(error)))
  engine("r.calls.described", list(described))
}

#' A caret method as the learner
#'
#' `learner = "gbm"` is enough for caret's own tuning grid. Use this to pass options, or for a method that shares its
#' name with one of ours, such as `"ridge"`. caret is given the engine's rows and folds.
#'
#' @param name A regression method of caret.
#' @param ... Arguments of `caret::train()`, such as `tuneGrid` or `preProcess`.
#' @return A value for `learner` in [diagnose()], [correct()] and [regionalise()].
#' @examplesIf requireNamespace("caret", quietly = TRUE)
#' caret_learner("gbm", tuneGrid = data.frame(n.trees = 50, interaction.depth = 3, shrinkage = 0.1, n.minobsinnode = 5))
#' @export
caret_learner <- function(name, ...) engine("r.caret", list(name), list(...))
