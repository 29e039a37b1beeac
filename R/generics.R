# Other packages' generics mask some of our verbs when they are attached later. These methods lead back here.

#' @exportS3Method dplyr::explain
explain.default <- function(x, ...) if (missing(x)) explain(...) else explain(x, ...) # nolint: object_name_linter.

#' @rawNamespace S3method(generics::explain,default)
NULL

#' @rawNamespace S3method(generics::forecast,residlens_correction,forecast)
NULL

# testthat's own calls give a second value, which ours never do.
compare_table <- function(x, y, ...) if (missing(y)) compare(x, ...) else NextMethod()

#' @rawNamespace S3method(testthat::compare,data.frame,compare_table)
#' S3method(testthat::compare,ts,compare_table)
#' S3method(testthat::compare,zoo,compare_table)
NULL
