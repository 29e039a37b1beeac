#' Score a simulation
#'
#' @param observed,simulated Numeric vectors, or series with the same times. A pair with a missing value is left out.
#' @return RMSE, MAE, maximum error, bias, NSE, KGE, r2 and nRMSE, as a named vector. An undefined score is `NA`.
#' @examples
#' scores(c(1, 2, 4), c(1.5, 2, 3))
#' @export
scores <- function(observed, simulated) {
  times <- lapply(list(observed, simulated), function(x) if (inherits(x, c("zoo", "ts"))) as.double(stats::time(x)))
  if (all(lengths(times)) && !isTRUE(all.equal(times[[1]], times[[2]], tolerance = 1e-12))) {
    fail("The two series have different times. Line them up first, with merge() or ts.intersect().")
  }
  engine("metrics.scores", list(numbers(observed), numbers(simulated)))
}

# An array keeps its length in Python, where a vector of one would be a scalar and a named one a dict.
numbers <- function(x) if (is.numeric(x) && NCOL(x) == 1) array(as.double(x)) else x
