test_that("a folder of Parquet is compared, diagnosed and predicted as the table is", {
  rows <- data.frame(time = rep(1:120, 2), site = rep(c("007", "010"), each = 120), rain = sin(1:240 * 1.7))
  rows$observed <- 10 + cos(1:240 * 0.9)
  rows$revised <- rows$observed + 0.1 * cos(1:240 * 2.3)
  rows$simulated <- rows$revised + rows$rain
  file <- tempfile(fileext = ".csv")
  write.csv(rows, file, row.names = FALSE)
  folder <- tempfile()
  compare(rows) # starts Python
  pandas <- reticulate::import("pandas", convert = FALSE)
  pandas$read_csv(file, dtype = list(site = "str"))$to_parquet(folder, partition_cols = list("site"))

  expect_equal(compare(folder)$sites, compare(rows)$sites)
  output <- tempfile()
  d <- diagnose(folder, drivers = "rain", lags = 0, trials = 1, output = output)
  expect_equal(d$importance, diagnose(rows, drivers = "rain", lags = 0, trials = 1)$importance)
  expect_length(list.files(output, "parquet$"), 1)
  expect_equal(predict(d, folder, output = tempfile())[["written"]], 240)
})
