#' The GLUE routines, under their published names
#'
#' These take the arguments of the R routines that go with Beven's "Environmental Modelling: An Uncertain Future?", and
#' draw the same kinds of figure.
#'
#' The routines write NSE with the variance of the errors, which ignores bias. Here `"NSE"` uses squared errors, and
#' `"NSE_var"` is theirs.
#'
#' @param filename A file or data frame as for [read_runs()], or runs.
#' @param likelihood,likelihood1,likelihood2 A likelihood's number among the likelihood columns, or its name, or an
#'   earlier result of `GLUE_transform()` or `GLUE_combine()`.
#' @param transform `"thresh"`, `"norm"`, `"power"`, `"log"` or `"exp"`.
#' @param parameter The threshold, the power, what is added to the log, or the factor in the exponent.
#' @param combin `"bayes"`, `"weights"`, `"fuzzyuni"` or `"fuzzyint"`.
#' @param w1,w2 The weights for `"weights"`.
#' @param variable A variable's number among the variable columns, or the name of a variable or a parameter.
#' @param lik `"NSE"`, `"NAE"`, or any other measure of [behavioural()].
#' @param threshold The worst score that is behavioural.
#' @param runs By default, those of the latest [glue_run()].
#' @param ... Options of [read_runs()]. For `GLUEanalysis()`, those of [behavioural()].
#' @param plot Whether to draw.
#' @return A [result][results], invisibly: a likelihood with `values`; a distribution with `lower`, `median` and
#'   `upper`; or a [behavioural()] ensemble.
#' @examples
#' runs <- data.frame(k = 1:4, lik1 = c(0.1, 0.4, 0.8, 0.3), lik2 = c(0.5, 0.5, 0.2, 0), peak = c(9, 12, 15, 21))
#' GLUE_transform(runs, 1, "power", 2)$values
#' GLUE_combine(runs, 1, 2, "fuzzyint")$values
#' GLUE_quantiles(runs, 1, 1)$upper
#' @export
GLUE_transform <- function(filename, likelihood, transform, parameter = NULL, ..., plot = TRUE) {
  shown(engine(".transform", list(as_runs(filename, ...), per_run(likelihood), transform, parameter)), plot)
}

#' @rdname GLUE_transform
#' @export
GLUE_combine <- function(filename, likelihood1, likelihood2, combin, w1 = 1, w2 = 1, ..., plot = TRUE) {
  given <- list(as_runs(filename, ...), per_run(likelihood1), per_run(likelihood2), combin, w1, w2)
  shown(engine(".combine", given), plot)
}

#' @rdname GLUE_transform
#' @export
GLUE_quantiles <- function(filename, likelihood, variable, ..., plot = TRUE) {
  shown(engine(".distribution", list(as_runs(filename, ...), per_run(likelihood), per_run(variable))), plot)
}

#' @rdname GLUE_transform
#' @export
GLUEanalysis <- function(lik, threshold = NULL, runs = NULL, ..., plot = TRUE) {
  if (is.null(runs)) runs <- session$runs
  if (is.null(runs)) fail("There are no runs to analyse. Make them with glue_run(), or give runs =.")
  ensemble <- behavioural(runs, lik, threshold, ...)
  shown(ensemble, plot, c("dotty", if (!is.null(ensemble$bounds)) "hydrograph"))
}

as_runs <- function(given, ...) if (inherits(given, "residlens_runs")) given else read_runs(given, ...)

shown <- function(result, wanted, kinds = list(NULL)) {
  if (wanted) for (kind in kinds) plot(result, kind)
  invisible(result)
}
