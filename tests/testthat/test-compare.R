day <- 0:1095
dates <- as.Date("2001-01-01") + day
flow <- exp(sin(day / 58.1) + sin(day / 3.7))

test_that("a dated series gets the scores of its years", {
  found <- scores(flow, 0.7 * flow, time = dates)
  expect_equal(found[c("peak_bias", "pbias", "peak_timing")], c(peak_bias = -30, pbias = -30, peak_timing = 0))
  expect_equal(scores(zoo::zoo(flow, dates), zoo::zoo(0.7 * flow, dates)), found)
  expect_true(is.na(scores(flow, flow)[["peak_bias"]]))
  expect_identical(rownames(score_definitions()), names(found))
})

test_that("several models are ranked", {
  runs <- data.frame(time = dates, observed = flow, high = 1.5 * flow, near = 1.1 * flow, low = 0.8 * flow)
  ranked <- compare(runs, models = c("high", "near", "low"), transform = "sqrt")
  expect_identical(rownames(ranked$ranking), c("near", "low", "high"))
  expect_identical(unique(ranked$winners$best), "near")
  expect_match(summary(ranked)$findings[[1]], "'near' is the best")
})

test_that("declared units are converted before scoring", {
  observed <- units::set_units(flow, "mm/d")
  expect_equal(scores(observed, units::set_units(flow / 1000, "m/d"))[["nse"]], 1)
  expect_error(scores(observed, units::set_units(flow, "kg")), "Convert one", class = "residlens_error")
})
