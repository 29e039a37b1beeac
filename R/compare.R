#' Test whether a change to the model helped, and where
#'
#' @param table A [table][residlens-package] with the observations and two simulations.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `before`, `after`: the simulations' columns, by default `simulated` and `revised`.
#'   * `observed`, `time`, `site`: the other columns' roles.
#'   * `periods`: such as `c(night = "21:00-06:00", summer = "Jun-Aug")`, or names of logical columns.
#'   * `diagnosis`: a result of [diagnose()], whose regimes are scored too.
#'   * `level`, `seed`: of the block-bootstrap intervals.
#' @return A [result][results]. `improved` is true only if the error is shown to have fallen. `overall`, `sites`,
#'   `periods` and `regimes` give the change in RMSE, its interval and a verdict.
#' @examples
#' compare(demo_mend(demo_case_study()), after = "shade_mended", periods = c(night = "21:00-06:00"))
#' @export
compare <- function(table, ...) engine("compare", list(table), list(...))
