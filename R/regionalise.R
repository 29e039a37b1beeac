#' Predict a parameter where there is no gauge
#'
#' `regionalise()` learns a parameter from the attributes of gauged reaches. [predict()][results] then gives a vector,
#' `predict_table()` adds the reason for each missing value, and `predict_file()` streams a file of any length.
#'
#' @param reaches A data frame of reaches. For `regionalise()` it has the target, missing where there is no gauge.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `target`, `predictors`, `id`, `region`: the columns' roles. `attributes`: a table or file to join by `id`.
#'   * `per_region`: the most reaches to train on from each region.
#'   * `log`: the columns to take logs of, or `TRUE` or `FALSE`. `above`: limits, as in `c(slope = 1e-5)`.
#'   * `learner`: as in [diagnose()]. `model`: a gbm or caret model that is already trained, or its `.rds` file.
#'     It needs `log`: for `log(n) ~ log(slope) + area` that is `"n"`, since the formula takes the other log itself.
#'   * `validation`: `"regions"`, `"cv"` or `"optimism"`, with `folds` and `repeats`.
#'   * `trials`, `ranges`, `trend`: the tuning of the default learner, and of `learner = "gbm"`.
#'   * `curves`, `constant`: recorded rating curves to score Manning's n on, and the n to compare it with.
#'     `hydraulics`: the channels' shapes, as in [score_curves()].
#'   * `method`, `preset`, `scheduler`, `seed`: as in [diagnose()].
#'
#'   The two others take `scheduler`, and `predict_file()` also the options of [read_table()].
#' @return `regionalise()` gives a [result][results] with `scores`, `gauges`, `importance` and `regimes`.
#'   `predict_table()` gives a data frame, and `predict_file()` the number of rows with each outcome.
#' @examples
#' reaches <- data.frame(id = 1:200, slope = 10^runif(200, -4, -1), area = 10^runif(200, 0, 3))
#' reaches$n <- 0.2 * reaches$slope^0.2 * rlnorm(200, 0, 0.1) # generated
#' fit <- regionalise(reaches, target = "n", trials = 1)
#' predict_table(fit, data.frame(id = 1:2, slope = c(0.01, -9999), area = 10))
#' @export
regionalise <- function(reaches, ...) engine("regionalise", list(reaches), list(...))

#' @rdname regionalise
#' @param fit A result of `regionalise()`.
#' @export
predict_table <- function(fit, reaches, ...) engine(".predict_table", list(fit, reaches), list(...))

#' @rdname regionalise
#' @param input,output CSV or Parquet files.
#' @export
predict_file <- function(fit, input, output, ...) {
  engine(".predict_file", list(fit, as_path(input), as_path(output)), list(...))
}

#' Rating curves by Manning's equation
#'
#' `rating_curve()` gives the flow at each stage. `fit_roughness()` finds each reach's n from gaugings, and
#' `score_curves()` scores a given n against recorded curves. `flat_tub()` floods a catchment's cells to each stage.
#'
#' @param parameters A named vector or list of `n`, `slope`, `width` and so on. The rest are read from `table`.
#' @param table,gaugings,curves A data frame with a row for each `stage`. The last two also have `flow`.
#' @param n One number, a vector named by id, or the name of a column.
#' @param hand,stages Heights above the nearest drainage, and the stages to flood them to, in metres.
#' @param ... `hydraulics`, a table of the channel's shape by stage. To fit or score, also `id`, `stage`, `flow`,
#'   `units`, `bank`, `constant`, and quantities such as `slope`, `width` and `datum`. For `flat_tub()`, `cell_area` and
#'   `terrain_slope`.
#' @return A vector of flows; a [result][results] with `reaches`, `points` and `n`; or a data frame by stage.
#' @examples
#' gaugings <- data.frame(stage = 1:5 / 2)
#' gaugings$flow <- rating_curve(c(n = 0.03, slope = 1e-3, width = 10), gaugings) # generated
#' fit_roughness(gaugings, slope = 1e-3, width = 10)$reaches
#' @export
rating_curve <- function(parameters, table, ...) engine("models.rating_curve", list(parameters, table), list(...))

#' @rdname rating_curve
#' @export
fit_roughness <- function(gaugings, ...) engine("models.fit_roughness", list(gaugings), list(...))

#' @rdname rating_curve
#' @export
score_curves <- function(curves, n, ...) engine("models.score_curves", list(curves, n), list(...))

#' @rdname rating_curve
#' @export
flat_tub <- function(hand, stages, ...) engine("models.flat_tub", list(numbers(hand), numbers(stages)), list(...))
