library(testthat)
library(residlens)

results <- as.data.frame(test_check("residlens"))
if (nzchar(Sys.getenv("RESIDLENS_NO_SKIPS")) && any(results$skipped)) {
  stop("RESIDLENS_NO_SKIPS is set, but these tests were skipped: ", toString(results$test[results$skipped]))
}
