#' Learn a model's error, to take it off where there are no observations
#'
#' @param table A [table][residlens-package] of time, observed, simulated and drivers.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `observed`, `simulated`, `time`, `site`, `drivers`, `coordinates`: the columns' roles.
#'   * `horizons`: the steps ahead at which [forecast()] is to work. `issued`: an archive's column of issue times.
#'   * `attributes`: a data frame with a row for each site, for correcting ungauged ones.
#'   * `transform`: `"log"` or `"sqrt"`, to give low values their say.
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

#' Forecast from the latest observations
#'
#' Each forecast uses the observations up to its issue time, and nothing later. If the forecast or fable package is
#' attached too, write `residlens::forecast()`.
#'
#' @param object What [correct()] gave with `horizons`.
#' @param newdata A table with the observations so far, and with the simulation and drivers up to the target times.
#' @param ... `level`, of the intervals; `latest = TRUE`, for only the times after each site's last observation; and
#'   `attributes`, of new sites.
#' @return A data frame with a row for each site, time and horizon: `corrected`, `lower`, `upper`, `issued`,
#'   `simulated`, `observation_age` and `missing_input`.
#' @examples
#' table <- demo_case_study()[1:700, ]
#' corrector <- correct(table[1:600, ], horizons = c(1, 3))
#' table$observed[698:700] <- NA
#' forecast(corrector, table, latest = TRUE)
#' @export
forecast <- function(object, newdata, ...) {
  if (!inherits(object, "residlens_correction")) {
    fail("residlens forecasts with the result of correct(). For another package's forecast(), name that package.")
  }
  if (missing(newdata)) fail("Give the rows to forecast, as newdata.")
  engine(".forecast", list(object, newdata), list(...))
}
