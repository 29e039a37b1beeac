#' Share a model's predictions among its variables
#'
#' The trees of gbm, ranger, randomForest, xgboost and lightgbm get exact SHAP values, also inside caret and tidymodels,
#' once they are seen to give the model's own predictions. Any other model is explained through its own `predict`. A
#' model that was trained on principal components is mapped back to its variables. For GLUE runs or an ensemble, the
#' likelihood is shared among the parameters.
#'
#' A forest, rpart, or a caret or tidymodels model, of two classes is explained for its first level, and glm, xgboost
#' and lightgbm for the second: in log odds for boosting, and otherwise as a probability. `notes` names the class.
#'
#' @param model A fitted model, a function of a data frame, or GLUE runs.
#' @param rows A data frame of the rows to explain. For GLUE runs, the likelihood.
#' @param ... `background`, the rows that stand for typical values; and `seed`.
#' @return A [result][results] with `contributions`, `baseline`, `predicted` and `importance`. `exact` says whether
#'   the values are exact or sampled, and `notes` say how they were found.
#' @examplesIf requireNamespace("gbm", quietly = TRUE)
#' fit <- gbm::gbm(Ozone ~ Wind + Temp, "gaussian", na.omit(airquality), n.trees = 30)
#' explain(fit, airquality)$importance
#' @export
explain <- function(model, rows = NULL, ...) {
  if (inherits(model, c("residlens_runs", "residlens_behavioural"))) {
    return(engine(".explain", list(model), c(if (!is.null(rows)) list(likelihood = rows), list(...))))
  }
  if (is.null(rows)) fail("Give the rows to explain, as a data frame.")
  engine("explain", list(model, rows), list(...))
}

#' Cluster contributions, or behavioural parameter sets
#'
#' Tries k-means, Ward and complete linkage at several sizes, and keeps the best mean silhouette. A [behavioural()]
#' ensemble is divided into distinct ways of fitting well. caret and survival have a `cluster()` too; if one is attached
#' later, write `residlens::cluster()`.
#'
#' @param x A data frame or matrix of numbers, or a behavioural ensemble.
#' @param ... `clusters` (how many) and `algorithm` (`"kmeans"`, `"ward"` or `"complete"`) narrow the choice. Also
#'   `smallest`, `sample`, `penalty` and `seed`. An ensemble takes only `seed`.
#' @return A [result][results] with `labels`, from 1, and `scores` for each algorithm and size; or with `ways`.
#' @examples
#' table(cluster(scale(faithful))$labels)
#' @export
cluster <- function(x, ...) {
  engine(if (inherits(x, "residlens_behavioural")) ".cluster" else "cluster", list(x), list(...))
}
