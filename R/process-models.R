#' Process models
#'
#' Each is a function `model(parameters, table)` that gives one value for each row, and that [glue_run()] takes.
#'
#' `pdm` is the probability-distributed rainfall-runoff model (Moore 2007). It reads the columns `rain` and `pet`, in mm
#' for each step. Its parameters are `cmax`, `b`, `quick_share`, `slow_rate` and `quick_rate`.
#'
#' `stream_heat` gives the water temperature along a reach (Glose et al. 2017), for a table of weather whose `site` is
#' metres downstream. Each quantity is a number, a column of the table, or a column of `reach`.
#'
#' @param parameters A named vector or list.
#' @param table A [table][residlens-package] of forcing.
#' @param model `pdm`, `stream_heat`, or a configured copy of one.
#' @param ... For `pdm`, the columns `rain` and `pet`. For `stream_heat`, options such as `length`, `reach` and
#'   `tributaries`, and quantities such as `shade`, `width` and `canopy_temp`.
#' @param path An HFLUX input workbook.
#' @return A model gives a numeric vector, and `configure()` gives a changed copy of a model. `water_balance()` gives a
#'   data frame of PDM's flow, evaporation and stores, and `heat_fluxes()` one of `simulated` and each flux.
#'   `read_hflux()` gives a list of the `model` and its `table`.
#' @examples
#' storm <- data.frame(time = 1:4, P = c(30, 0, 0, 0), pet = 2)
#' configure(pdm, rain = "P")(c(cmax = 50, b = 1, quick_share = 0.7, slow_rate = 0.02, quick_rate = 0.6), storm)
#'
#' head(heat_fluxes(demo_model(), demo_case_study(), shade = 0.8))
#' @include objects.R
#' @export
pdm <- process_model(list2env(list(class = "pdm", text = "PDM()"), parent = emptyenv()), list())

#' @rdname pdm
#' @export
stream_heat <- process_model(list2env(list(class = "stream_heat", text = "stream_heat()"), parent = emptyenv()), list())

#' @rdname pdm
#' @export
configure <- function(model, ...) {
  if (!inherits(model, "residlens_model")) fail("model must be pdm or stream_heat, or a configured copy of one.")
  engine("r.calls.configured", list(model), list(...))
}

#' @rdname pdm
#' @export
water_balance <- function(model, parameters, table) engine(".balance", list(model, parameters, table))

#' @rdname pdm
#' @export
heat_fluxes <- function(model, table, ...) engine(".simulate", list(model, table), list(...))

#' @rdname pdm
#' @export
read_hflux <- function(path) stats::setNames(engine(".read_hflux", list(stream_heat, path)), c("model", "table"))
