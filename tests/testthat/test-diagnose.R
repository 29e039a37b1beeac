run <- planted()
d <- quick_diagnosis(run, seed = 3)

test_that("the planted faults are found, at their local hour", {
  expect_true(d$structured)
  expect_setequal(names(d$importance)[1:2], c("hour", "wind"))
  expect_equal(d$regimes$peak_hour[which.min(d$regimes$mean_residual)], 13.5, tolerance = 0.05)
  expect_equal(d$baseline + rowSums(d$contributions), d$predicted, ignore_attr = TRUE)
  expect_true(is.numeric(d$checks$f_p_value))
})

test_that("R, Python and the command line agree, across a change of the clocks", {
  withr::local_dir(withr::local_tempdir())
  utils::write.csv(transform(run, time = format(time, "%FT%T%z")), "run.csv", row.names = FALSE)
  python("-m", "residlens", "diagnose", "run.csv", "--lags=0", "--trials=1", "--seed=3", "-o", "out")
  python("-c", paste(
    "import pandas as pd, residlens as rl; run = pd.read_csv('run.csv')",
    "run['time'] = pd.to_datetime(run['time'], utc=True).dt.tz_convert('Pacific/Auckland')",
    "rl.diagnose(run, lags=0, trials=1, seed=3).save('python.rlens')",
    sep = "; "
  ))
  for (path in c("python.rlens", file.path("out", "result.rlens"))) {
    theirs <- load_result(path)
    expect_identical(unname(as.matrix(theirs$contributions)), unname(as.matrix(d$contributions)))
    expect_identical(theirs$clusters, d$clusters)
  }
})

test_that("a result survives saveRDS, with its methods", {
  restored <- through_rds(d)
  expect_true(reticulate::py_is_null_xptr(handle(restored)$live))
  expect_output(print(restored), "too low from 12:00 to 16:00")
  expect_identical(restored$contributions, d$contributions)
  expect_identical(predict(restored, run[9:1, ]), predict(d, run[9:1, ]))
  expect_identical(summary(restored)$importance, d$importance)
  expect_output(print(summary(restored)), "structured: TRUE")
})

test_that("bad input is a condition with the engine's message", {
  expect_error(diagnose(run, observed = "observd"), "Did you mean 'observed'", class = "residlens_error")
  expect_error(diagnose(run, lags = 8.5), "whole number", class = "residlens_error")
  expect_error(diagnose(run, sead = 1), "Did you mean 'seed'", class = "residlens_error")
  expect_error(diagnose(run, "observed"), "by its name", class = "residlens_error")
  expect_error(diagnose(1:3), class = "residlens_error")
  expect_error(predict(d), "newdata", class = "residlens_error")
  expect_error(report(d, 3), "one string", class = "residlens_error")
  expect_error(explain(identity), "rows to explain", class = "residlens_error")
  expect_error(pdm(1:5, run), "by name", class = "residlens_error")
  expect_error(report(run, "x.html"), "does not apply", class = "residlens_error")
  expect_error(load_result(withr::local_tempfile(lines = "text")), "damaged", class = "residlens_error")
})

test_that("an undefined score is NA", {
  expect_identical(scores(c(a = 1, b = 1), c(2, 2))[c("bias", "nse")], c(bias = 1, nse = NA))
})

test_that("another version of the engine is refused, and an extra is named as R installs it", {
  expect_error(check_version("0.0.1"), "already imported residlens 0.0.1", class = "residlens_error")
  expect_match(extra_in_r("Run: pip install 'residlens[cluster]'"), 'py_require("dask[distributed]', fixed = TRUE)
})

test_that("shapviz gets what its constructor asks for", {
  inputs <- shapviz_inputs(d)
  expect_true(is.matrix(inputs$object) && is.numeric(inputs$object) && !anyNA(inputs$object))
  expect_identical(dim(inputs$X[colnames(inputs$object)]), dim(inputs$object))
  expect_identical(inputs$X$wind, run$wind)
  expect_equal(inputs$baseline + rowSums(inputs$object), d$predicted, ignore_attr = TRUE)
})

test_that("plot draws every kind on R's device, and writes files", {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  for (kind in plot_kinds(d)) {
    plot(d, kind)
    drawn <- unlist(lapply(grDevices::recordPlot()[[1]], function(step) as.list(step[[2]])), recursive = FALSE)
    expect_gt(length(unique(as.integer(Find(function(part) inherits(part, "nativeRaster"), drawn)))), 20)
  }
  path <- withr::local_tempfile(fileext = ".svg")
  plot(d, "effects", driver = "wind", file = path)
  expect_match(readLines(path), "wind", all = FALSE)
  expect_error(plot(d, "efects"), "Did you mean 'effects'", class = "residlens_error")
  expect_error(plot(d, "importance", colour = 1), "colour", class = "residlens_error")
})

test_that("autoplot shows the result's own numbers", {
  skip_if_not_installed("ggplot2")
  drawn <- function(result, kind, layer) ggplot2::layer_data(ggplot2::autoplot(result, kind), layer)
  expect_equal(drawn(d, "series", 2)$y, run$simulated - run$observed)
  expect_equal(drawn(d, "importance", 1)$x, unname(d$importance))
  expect_setequal(drawn(d, "effects", 2)$y, d$effects$contribution[!is.na(d$effects$value)])
  expect_equal(drawn(d$clustering, "plane", 1)$x, d$clustering$points$pc1)
  with_units <- quick_diagnosis(structure(run, units = list(observed = "K")))
  expect_identical(ggplot2::autoplot(with_units)$labels$y, "Simulated - observed (K)")
  expect_error(ggplot2::autoplot(d, "other"), "kind must be one of", class = "residlens_error")
})

test_that("a real run is diagnosed by the engine that the package carries", {
  real <- quick_diagnosis(read_table(real_data("runs", "hflux_outlet.csv")))
  expect_true(real$structured)
  expect_equal(real$scores[["rmse"]], 0.61, tolerance = 0.01)
  carried <- system.file("python", "residlens", package = "residlens")
  expect_identical(normalizePath(dirname(reticulate::import("residlens")$`__file__`)), normalizePath(carried))
})
