#' Read a file as it was saved
#'
#' Reads delimited text, Excel, Parquet and NetCDF, with preambles, units rows, split times, decimal commas, sentinels
#' such as -9999 and results such as `<0.02`. The files of SWAT, HYPE, Raven, GLM, the USGS and others are known by
#' their signatures. An option is needed only where the file leaves a doubt, and the error then names it.
#'
#' @param path The file.
#' @param ... Options:
#'   * `time`, `site`: their columns. `time` may be its parts in order, or `FALSE`.
#'   * `date_order`: `"dmy"`, `"mdy"` or `"ymd"`. `time_numbers`: `"steps"`, `"digits"`, `"serial"` or `"unix"`.
#'   * `zone`: a zone's name or an offset.
#'   * `sheet`, `header`, `separator`, `decimal`, `encoding`: the file's layout. Sheets and rows count from 1.
#'   * `missing`: more words or numbers that mean no value. `text`: columns to keep as text.
#'   * `format`: a format's name, such as `"swat"`, or `"table"` for none. `origin`: the date from which numbered
#'     times count days, or `"hours since 2000-01-01"`.
#'   * `where`: the rows to keep, as in `list(quantity = "Nitrate")`. `wide`: a name for the values of a table with a
#'     column for each site, or `"pairs"`. `replicates`: how repeated samples merge, such as `"mean"`.
#'   * `locations`: for a grid, a table of `site`, `lat` and `lon`.
#'   * `meaning`, `stamp`: as in [join()].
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
#' The observations and the simulation are compared over the coarser of their periods, in the observations' unit.
#' Where the files do not say what their times stand for and it matters, the error shows both readings.
#'
#' @param ... Tables or files, without names, and then options by name:
#'   * `observed`, `simulated`, `time`, `site`: the columns' roles.
#'   * `how`: `"sample"`, `"mean"`, `"sum"`, `"min"`, `"max"`, `"hold"` or `"interpolate"`; for all columns, or by
#'     column as in `c(rain = "sum")`.
#'   * `period`, `window`: the length of time that an observation stands for, and whether it lies `"before"`,
#'     `"centred"` on or `"after"` its time.
#'   * `zone`: the zone of times that have none.
#'   * `meaning`: `"instant"`, `"mean"`, `"total"`, `"min"` or `"max"`. `stamp`: whether a time marks its period's
#'     `"start"`, `"middle"` or `"end"`. Each is for all columns, or by column as in `c(Q = "mean")`.
#'   * `match`: the model's site for each observed one, as in `c(gauge_7 = 12)`, or a table of those two columns.
#'   * `where`, `replicates`: as in [read_table()].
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
