#' residlens: diagnose and correct the errors of process-based water models
#'
#' Start with [diagnose()], or with `vignette("residlens")`. Then [compare()] tests a change to the model, [correct()]
#' takes the error off, [glue_run()] weighs parameter sets, and [regionalise()] predicts a parameter at ungauged places.
#'
#' @section The table:
#' A data frame, tibble, sf table, or zoo, xts or `ts` series, with one row for each time and site. The columns
#' `time`, `observed`, `simulated` and, if there is one, `site` are found by name in any letter case; options of the
#' same names choose others. Every other usable column is a driver. **Residual = simulated - observed.** Hours and
#' seasons follow the times' own zone. Columns of the units package keep their units. Results keep the row names.
#'
#' @section Python:
#' The package carries its Python engine. On first use, reticulate installs the libraries that the engine needs. To use
#' a Python of your own that has them, set the environment variable `RETICULATE_PYTHON`.
#'
#' @section Errors:
#' A fault in the input raises a condition of class `residlens_error`, which names the cause and the remedy.
#' @keywords internal
"_PACKAGE"

utils::globalVariables(".data")
