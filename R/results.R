#' Print, summarise and predict
#'
#' A result is a list of data frames, vectors and numbers, with the same fields as in Python: `names(x)` lists them. It
#' survives [saveRDS()]. The methods use the result as it was made, so editing a field changes no prediction or plot.
#'
#' @param x,object A result.
#' @param newdata A table, whose columns are matched by name. It needs no observations. Include the rows that come
#'   before those of interest, so that the drivers have their history.
#' @param ... For a correction, `level` (of the intervals). For a regionalisation, `scheduler`.
#' @return `summary()` gives a list of the findings and the headline numbers. `predict()` gives one row or value for
#'   each row of `newdata`, in order: `predicted` and `regime` for a diagnosis; a vector for a regionalisation, a
#'   clustering or a model; and for a correction `corrected`, `lower`, `upper` and the flags `out_of_range`, `new_site`,
#'   `missing_input` and `short_history`. `as.data.frame()` gives each row that was explained, with its
#'   contributions.
#' @examples
#' table <- demo_case_study()[1:500, ]
#' d <- diagnose(table, lags = 0, trials = 1)
#' summary(d)$importance
#' head(predict(d, table))
#' head(as.data.frame(d))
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
  if (is.null(x[["contributions"]])) {
    fail("This result has no one table. Take one of its fields: ", toString(names(Filter(is.data.frame, x))), ".")
  }
  engine(".table", list(x))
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
#' @return The path, invisibly.
#' @examples
#' report(compare(demo_mend(demo_case_study())), tempfile(fileext = ".html"))
#' @export
report <- function(x, path) invisible(engine(".report", list(x, as_path(path))))

#' Save a result for either language
#'
#' The file is the one that Python's `.save` writes and `residlens.load` opens. It holds no code.
#'
#' @param x A result, or a gbm model from [read_model()].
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
