#' Read a file as it was saved
#'
#' Reads delimited text, Excel, Parquet and NetCDF, with preambles, units rows, split times, decimal commas and
#' sentinels such as -9999. An option is needed only where the file leaves a doubt, and the error then names it.
#'
#' @param path The file.
#' @param ... Options:
#'   * `time`, `site`: their columns. `time` may be its parts in order, or `FALSE`.
#'   * `date_order`: `"dmy"`, `"mdy"` or `"ymd"`. `time_numbers`: `"steps"`, `"digits"`, `"serial"` or `"unix"`.
#'   * `zone`: a zone's name or an offset.
#'   * `sheet`, `header`, `separator`, `decimal`, `encoding`: the file's layout. Sheets and rows count from 1.
#'   * `missing`: more words or numbers that mean no value. `text`: columns to keep as text.
#' @return A data frame, with names as the file has them and any times in the column `time`. Its attributes `units` and
#'   `notes` go on to plots and reports. Times with no zone are shown as UTC, and listed in the attribute `unzoned`.
#' @examples
#' path <- tempfile()
#' writeLines(c("Generated example", "Datum;Q", ";m3/s", "13.01.2020;1,5", "14.01.2020;-999"), path)
#' gauge <- read_table(path)
#' gauge
#' attr(gauge, "notes")
#' @export
read_table <- function(path, ...) engine("read_table", list(as_path(path)), list(...))

#' Join observations, a simulation and drivers
#'
#' @param ... Tables or files, without names, and then options by name:
#'   * `observed`, `simulated`, `time`, `site`: the columns' roles.
#'   * `how`: `"sample"`, `"mean"`, `"sum"`, `"min"`, `"max"`, `"hold"` or `"interpolate"`; for all columns, or by
#'     column as in `c(rain = "sum")`.
#'   * `period`, `window`: the length of time that an observation stands for, and whether it lies `"before"`,
#'     `"centred"` on or `"after"` its time.
#'   * `zone`: the zone of times that have none.
#' @return A data frame with the observations' rows and the columns of all. Its attribute `rules` says how each column
#'   was aligned.
#' @examples
#' gauge <- data.frame(time = as.Date("2020-01-13") + 0:2, observed = c(1.5, 2, 2.5))
#' weather <- data.frame(time = as.POSIXct("2020-01-13", "UTC") + 3600 * 0:71, rain = 0.5)
#' join(gauge, weather, zone = "UTC")
#' @export
join <- function(...) {
  given <- list(...)
  named <- if (is.null(names(given))) logical(length(given)) else nzchar(names(given))
  engine("join", given[!named], given[named])
}
