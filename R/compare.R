#' Test whether a change to the model helped, or rank several models
#'
#' @param table A [table][residlens-package] with the observations and two or more simulations.
#'   It may be the path of a folder of Parquet, which is read in batches of sites.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `before`, `after`: the simulations' columns, by default `simulated` and `revised`.
#'   * `models`: the columns of any number of simulations, to rank them instead.
#'   * `observed`, `time`, `site`: the other columns' roles.
#'   * `periods`: such as `c(night = "21:00-06:00", summer = "Jun-Aug")`, or names of logical columns.
#'   * `diagnosis`: a result of [diagnose()], whose regimes are scored too.
#'   * `transform`: `"log"` or `"sqrt"`, to give low values their say.
#'   * `threshold`: the value above which hits and false alarms are counted.
#'   * `level`: the confidence of the intervals and verdicts.
#'   * `output`, `scheduler`: for a folder, where every site's rows are written, and the address of a Dask scheduler.
#'   * `seed`: it draws the sample of a large folder's sites that `rows` holds.
#' @return A [result][results]. `improved` is true only if the error is shown to have fallen. `overall`, `sites`,
#'   `seasons`, `classes`, `periods` and `regimes` give the change in RMSE, its interval and a verdict. With `models`,
#'   `ranking` has the best first, `winners` says which wins where, and `shared` gives the error that all have.
#' @examples
#' compare(demo_mend(demo_case_study()), after = "shade_mended", periods = c(night = "21:00-06:00"))
#' compare(demo_mend(demo_case_study()), models = c("simulated", "shade_mended", "revised"))$ranking
#' @export
compare <- function(table, ...) engine("compare", list(table), list(...))
