#' Export contributions to shapviz
#'
#' With the shapviz package, `shapviz::shapviz(result)` gives an object for its plots. `shapviz_inputs()` gives the
#' arguments that its constructor is called with.
#'
#' @param object A result of [diagnose()] or [explain()].
#' @param ... Passed to `shapviz::shapviz()`, such as `collapse`.
#' @return `shapviz_inputs()` gives a list of `object` (the matrix of contributions), `X` (the values) and `baseline`.
#' @examples
#' line <- function(rows) 2 * rows$speed
#' str(shapviz_inputs(explain(line, cars)))
#' @export
shapviz_inputs <- function(object) {
  if (!inherits(object, "residlens_result") || is.null(object[["contributions"]]) || is.null(object[["values"]])) {
    fail("shapviz needs contributions and the values behind them. Give a result of diagnose() or explain().")
  }
  list(object = as.matrix(object$contributions), X = object$values, baseline = object$baseline)
}

#' @rdname shapviz_inputs
#' @exportS3Method shapviz::shapviz
shapviz.residlens_result <- function(object, ...) { # nolint: object_name_linter.
  do.call(shapviz::shapviz, c(shapviz_inputs(object), list(...)))
}
