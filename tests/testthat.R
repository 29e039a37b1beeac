library(testthat)
library(residlens)

reporter <- CheckReporter$new()
test_check("residlens", reporter = reporter)
if (nzchar(Sys.getenv("RESIDLENS_NO_SKIPS")) && reporter$skips$size() > 0) {
  stop("RESIDLENS_NO_SKIPS is set, but some tests were skipped.")
}
