#' A generated case study with a known answer
#'
#' An alpine stream, after Feigl et al. (2022). The data are generated, not measured. The true stream has shade that
#' opens in the afternoon and a canopy that differs from the air, and the model lacks both.
#'
#' @param ... `seed`, which chooses the weather.
#' @param table A result of `demo_case_study()`.
#' @param times Timestamps.
#' @return `demo_case_study()` gives 18 days at 15 minutes, and `demo_model()` the [stream_heat] model that simulated
#'   them. `demo_afternoon_shade()` gives the true factor on the shade. `demo_mend()` adds the simulations
#'   `shade_mended`, `canopy_mended` and `revised`, which has both.
#' @examples
#' head(demo_mend(demo_case_study(seed = 1)))
#' @export
demo_case_study <- function(...) engine("demo.case_study", options = list(...))

#' @rdname demo_case_study
#' @export
demo_model <- function() engine("r.calls.fetch", list("demo.model"))

#' @rdname demo_case_study
#' @export
demo_afternoon_shade <- function(times) engine("demo.afternoon_shade", list(unname(times)))

#' @rdname demo_case_study
#' @export
demo_mend <- function(table) engine("demo.mend", list(table))
