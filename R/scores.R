#' Score a simulation
#'
#' @param observed,simulated Numeric vectors, or series with the same times. A pair with a missing value is left out.
#' @param time Their dates or times, for the scores of years and seasons. A zoo or xts series brings its own.
#' @param threshold The value above which hits and false alarms are counted. By default, a tenth of `observed` is.
#' @return `scores()` gives a named vector: RMSE, bias, NSE, KGE and its variants, the duration curve's biases and more.
#'   An undefined score is `NA`. `score_definitions()` gives each one's label, best value and definition.
#' @eval c(
#'   "@section Definitions:", "Here o is observed and s is simulated.", "",
#'   sprintf("* `%s`: %s", rownames(score_definitions()), gsub("([][])", "\\\\\\1", score_definitions()$definition))
#' )
#' @examples
#' scores(c(1, 2, 4), c(1.5, 2, 3))
#' score_definitions()["kge_np", ]
#' @export
scores <- function(observed, simulated, time = NULL, threshold = NULL) {
  if (inherits(observed, "units") && inherits(simulated, "units")) {
    unit <- vapply(list(observed, simulated), units::deparse_unit, "")
    simulated <- tryCatch(units::set_units(simulated, units(observed), mode = "standard"), error = function(error) {
      fail("observed is in ", unit[[1]], ", but simulated is in ", unit[[2]], ". Convert one.")
    })
  }
  times <- lapply(list(observed, simulated), function(x) if (inherits(x, c("zoo", "ts"))) as.double(stats::time(x)))
  if (all(lengths(times)) && !isTRUE(all.equal(times[[1]], times[[2]], tolerance = 1e-12))) {
    fail("The two series have different times. Line them up first, with merge() or ts.intersect().")
  }
  if (is.null(time) && inherits(observed, "zoo") && inherits(stats::time(observed), c("Date", "POSIXt"))) {
    time <- if (!anyDuplicated(times[[1]])) stats::time(observed)
  }
  engine("metrics.scores", list(numbers(observed), numbers(simulated)), list(time = time, threshold = threshold))
}

#' @rdname scores
#' @export
score_definitions <- function() engine("metrics.definitions", list())

# An array keeps its length in Python, where a vector of one would be a scalar and a named one a dict.
numbers <- function(x) if (is.numeric(x) && NCOL(x) == 1) array(as.double(x)) else x
