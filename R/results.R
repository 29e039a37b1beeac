#' Print, summarise, predict and tabulate
#'
#' A result is a list of data frames, vectors and numbers, with the same fields as in Python: `names(x)` lists them. It
#' survives [saveRDS()]. The methods use the result as it was made, so editing a field changes no prediction or plot.
#'
#' @param x,object A result.
#' @param newdata A table, whose columns are matched by name. It needs no observations. Include the rows that come
#'   before those of interest, so that the drivers have their history.
#' @param ... For a correction, `level` (of the intervals) and `attributes`. For a regionalisation, `scheduler`.
#' @return `summary()` gives a list of the findings and the headline numbers. `predict()` gives one row or value for
#'   each row of `newdata`, in order: `predicted` and `regime` for a diagnosis; a vector for a regionalisation, a
#'   clustering or a model; and for a correction `corrected`, `lower`, `upper` and the flags `out_of_range`, `new_site`,
#'   `missing_input` and `short_history`, with `out_of_range_columns`.
#'
#'   `as.data.frame()` gives a result's main table: each row that was explained, with its contributions; the rows that
#'   were compared or held out; the gauges; each run's parameters and scores; or an ensemble's bounds. `fitted()` and
#'   `residuals()` give a value for each of those rows. **A residual is the model less the observation.**
#'
#'   | Result | `fitted()` | `residuals()` |
#'   |---|---|---|
#'   | [diagnose()] | `predicted`, the residual as predicted out of fold | simulated - observed |
#'   | [compare()] | A column for each simulation | Each of those - observed |
#'   | [correct()] | `corrected`, in the held-out period | corrected - observed |
#'   | [regionalise()] | `predicted`, at the gauges | predicted - observed |
#'   | [behavioural()] | The weighted median | median - observed |
#'   | [explain()] | `predicted` | |
#'
#'   Out of fold means by a model that was trained on other periods than the row's own. So a diagnosis's `predicted`
#'   differs from `predict()` on the same table, which uses models that have seen those rows.
#' @examples
#' table <- demo_case_study()[1:500, ]
#' d <- diagnose(table, lags = 0, trials = 1)
#' summary(d)$importance
#' head(predict(d, table))
#' head(as.data.frame(d))
#' cor(fitted(d), residuals(d))
#' @name results
NULL

#' @rdname results
#' @export
print.residlens_object <- function(x, ...) {
  lines <- strsplit(gsub("\n  ", " ", handle(x)$text, fixed = TRUE), "\n", fixed = TRUE)[[1]]
  writeLines(strwrap(lines, getOption("width"), exdent = 2))
  invisible(x)
}

#' @rdname results
#' @export
summary.residlens_result <- function(object, ...) {
  structure(engine(".summary", list(object), list(...)), class = "residlens_summary")
}

#' @rdname results
#' @export
print.residlens_summary <- function(x, ...) {
  for (finding in x$findings) writeLines(strwrap(finding, initial = "- ", prefix = "  "))
  parts <- Filter(NROW, unclass(x)[names(x) != "findings"])
  single <- vapply(parts, function(part) is.atomic(part) && length(part) == 1 && is.null(names(part)), TRUE)
  cat("\n", sprintf("%s: %s\n", names(parts)[single], vapply(parts[single], format, "", digits = 3)), sep = "")
  for (name in names(parts)[!single]) {
    cat("\n", name, ":\n", sep = "")
    print_part(parts[[name]])
  }
  invisible(x)
}

print_part <- function(part) {
  if (is.data.frame(part) || is.null(names(part))) {
    print(if (is.data.frame(part)) part else noquote(unlist(part)), digits = 3)
  } else {
    values <- rapply(Filter(length, as.list(part)), function(x) toString(format(x, digits = 3, justify = "none")))
    writeLines(paste0("  ", format(names(values)), "  ", values))
  }
}

#' @rdname results
#' @param row.names,optional Not used.
#' @export
as.data.frame.residlens_result <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint: object_name_linter.
  if (inherits(x, "residlens_runs")) {
    return(cbind(x$parameters, x$scores))
  }
  if (!is.null(x[["contributions"]]) && is.null(x[["gauges"]])) {
    return(engine(".table", list(x)))
  }
  own <- c("gauges", "held_out", "rows", "bounds", "table", "ways", "reaches", "parameters", "labels", "values")
  found <- Find(length, unclass(x)[intersect(own, names(x))])
  if (is.null(found)) fail("This result has no one table. Take one of its fields: ", toString(names(x)), ".")
  if (is.data.frame(found)) found else data.frame(value = found)
}

#' @rdname results
#' @importFrom stats fitted
#' @export
fitted.residlens_result <- function(object, ...) {
  rows <- as.data.frame(object)
  columns <- if (inherits(object, "residlens_comparison")) {
    intersect(c("before", "after"), names(rows))
  } else {
    utils::head(intersect(c("corrected", "predicted", "median", "current"), names(rows)), 1)
  }
  if (!length(columns)) columns <- intersect(names(rows), rownames(object[["ranking"]]))
  if (!length(columns)) fail("This result has no fitted values. See as.data.frame() of it.")
  rows[, columns]
}

#' @rdname results
#' @importFrom stats residuals
#' @export
residuals.residlens_result <- function(object, ...) {
  if (inherits(object, "residlens_diagnosis")) {
    return(object$rows$residual)
  }
  observed <- as.data.frame(object)[["observed"]]
  if (is.null(observed)) fail("This result has no observations, and so no residuals.")
  fitted(object) - observed
}

#' @rdname results
#' @importFrom stats predict
#' @export
predict.residlens_object <- function(object, newdata, ...) {
  if (missing(newdata)) fail("Give the rows to predict, as newdata.")
  engine(".predict", list(object, newdata), list(...))
}

#' Write a report
#'
#' @param x A result.
#' @param path The file to write: one self-contained HTML page.
#' @param sites The sites that the timeline must hold, where not all of them fit.
#' @return The path, invisibly.
#' @examples
#' report(compare(demo_mend(demo_case_study())), tempfile(fileext = ".html"))
#' @export
report <- function(x, path, sites = NULL) {
  options <- if (length(sites)) list(sites = as.list(unname(if (is.factor(sites)) as.character(sites) else sites)))
  invisible(engine(".report", list(x, as_path(path)), as.list(options)))
}

#' Save a result for either language
#'
#' The file is the one that Python's `.save` writes and `residlens.load` opens. It holds no code.
#'
#' @param x A result, or a tree model from [read_model()].
#' @param path The file, by custom ending in `.rlens`.
#' @return `save_result()` gives the path, invisibly. `load_result()` gives the result.
#' @examples
#' path <- save_result(compare(demo_mend(demo_case_study())), tempfile(fileext = ".rlens"))
#' load_result(path)$verdict
#' @export
save_result <- function(x, path) invisible(engine(".save", list(x, as_path(path))))

#' @rdname save_result
#' @export
load_result <- function(path) engine("load", list(as_path(path)))

as_path <- function(path) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) fail("Give the file's path as one string.")
  path.expand(path)
}
