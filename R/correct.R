#' Learn a model's error, to take it off where there are no observations
#'
#' @param table A [table][residlens-package] of time, observed, simulated and drivers.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `observed`, `simulated`, `time`, `site`, `drivers`, `coordinates`: the columns' roles.
#'   * `learner`: as in [diagnose()], or several to compare and blend.
#'   * `memory`, `windows`, `lead`: half-lives, window lengths and a lead time, in steps. `statistics`: of the windows.
#'   * `shrink`: `FALSE` applies the whole correction, whatever the evidence.
#'   * `holdout`: the last share of the rows, on which the scores are taken.
#'   * `preset`, `scheduler`, `seed`: as in [diagnose()].
#' @return A [result][results] with `scores`, `coverage` and `held_out`. Its [predict()][results] method gives corrected
#'   values with conformal intervals, and flags the rows to doubt, such as those with a `short_history`.
#' @examples
#' table <- demo_case_study()
#' corrector <- correct(table[1:1200, ])
#' corrector$scores
#' tail(predict(corrector, table, level = 0.9))
#' @export
correct <- function(table, ...) engine("correct", list(table), list(...))
