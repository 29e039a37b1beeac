#' Find when a model is wrong, and what goes with the error
#'
#' Says what kind of error the residual (simulated - observed) is, shares the rest among the drivers, and divides the
#' record into regimes. After Feigl et al. (2022), "Learning from mistakes".
#'
#' @param table A [table][residlens-package] of time, observed, simulated and drivers; or a [behavioural()] ensemble.
#'   It may be the path of a folder of Parquet, which is read in batches of sites and learned from a sample of them.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `observed`, `simulated`, `time`, `site`, `drivers`: the columns' roles.
#'   * `attributes`: a data frame with a row for each site.
#'   * `transform`: `"log"`, `"sqrt"` or `"none"`. By default a flow's errors are relative.
#'   * `threshold`: the level for hits and false alarms.
#'   * `lags`: steps of history, or several lengths to choose among.
#'   * `learner`: `"xgboost"`, `"forest"`, `"gp"`, `"mlp"`, `"rvm"`, `"ridge"`, a caret method such as `"gbm"`, or a
#'     [caret_learner()].
#'   * `model`: a gbm or caret model, or a function, that is already trained on the residual. Its skill is not checked.
#'   * `method`: `"grouped"`, or `"global"` for one PCA of all columns. `preset`: `"paper"` for the published recipe.
#'   * `clusters`, `algorithm`: as in [cluster()].
#'   * `trials`, `folds`: the budget of the search; with the preset, also `repeats` and `trees`.
#'   * `output`: for a folder, the folder to which every site's rows are written.
#'   * `scheduler`: the address of a Dask scheduler. `seed`: the same seed gives the same result in every language.
#' @return A [result][results]. `symptoms` sizes an offset, a scale, a delay, damping, late seasons and drift, and
#'   `suspect` dates doubtful observations. With several sites there are `sites`, `site_symptoms`, `site_groups` and
#'   `site_links`. `structured`, `p_value` and `skill` say whether there is a pattern. `contributions` is rows by
#'   symptoms and drivers, and with `baseline` adds up to `predicted`. That is out of fold: the drivers' part comes
#'   from a model that never saw the row's period. `importance` is by driver, `clusters` by row, and
#'   `regimes` has a row for each cluster. `one_offs` dates the large errors that happen only once. `set_aside`,
#'   `left_out` and `notes` say what was not used.
#' @examples
#' d <- diagnose(demo_case_study()[1:500, ], lags = 0, trials = 1)
#' d
#' d$importance
#' @export
diagnose <- function(table, ...) engine("diagnose", list(table), list(...))
