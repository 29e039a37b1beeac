run <- planted(240)

test_that("columns of the units package are converted or refused", {
  skip_if_not_installed("units")
  flow <- data.frame(time = run$time, observed = units::set_units(run$observed, "mm/d"))
  flow$simulated <- units::set_units(flow$observed, "m/d")
  expect_identical(in_python(flow, "x.attrs['units']['simulated']"), "m d-1")
  expect_equal(diagnose(flow[1:3], lags = 0, trials = 1)$scores[["nse"]], 1)
  flow$simulated <- units::set_units(run$simulated, "m^3/s")
  expect_error(diagnose(flow[1:3]), "m3 s-1", class = "residlens_error")
})

test_that("an sf table gives its coordinates", {
  shape <- function(x, kind) structure(x, class = c("XY", kind, "sfg"))
  as_sf <- function(table, wkt) {
    shapes <- list(shape(c(-3, 55), "POINT"), shape(list(cbind(c(0, 4, 1), c(50, 50, 52))), "POLYGON"))
    crs <- structure(list(wkt = wkt), class = "crs")
    table$geometry <- structure(shapes, class = c("sfc_GEOMETRY", "sfc"), crs = crs)
    structure(table, class = c("sf", "data.frame"), sf_column = "geometry")
  }
  sites <- data.frame(site = c("a", "b"))
  expect_equal(in_python(as_sf(sites, "GEOGCRS[]"), "x"), cbind(sites, longitude = c(-3, 2), latitude = c(55, 51)))
  expect_named(in_python(as_sf(sites, NA_character_), "x"), c("site", "x", "y"))
  expect_named(in_python(as_sf(cbind(sites, X = c(-3, 2), Y = c(55, 51)), "PROJCRS[]"), "x"), c("site", "X", "Y"))
  expect_named(in_python(as_sf(cbind(sites, y = 1:2), "PROJCRS[]"), "x"), c("site", "y", "geometry_x", "geometry_y"))
})

test_that("a ts keeps its calendar", {
  times <- function(...) format(in_python(ts(cbind(a = 1:2, b = 1:2), ...), "x")$time)
  expect_identical(times(start = c(1990, 12), frequency = 12), c("1990-12-01", "1991-01-01"))
  expect_identical(times(start = c(1990, 2), frequency = 4), c("1990-04-01", "1990-07-01"))
  expect_identical(times(start = 1871), c("1871-01-01", "1872-01-01"))
  expect_identical(times(start = c(2001, 32), frequency = 365), c("2001-02-01", "2001-02-02"))
  expect_identical(times(), c("1", "2"))
})

test_that("the months of a monthly ts are known, with or without its years", {
  withr::local_seed(1)
  observed <- stats::rnorm(240, 10)
  months <- cbind(observed, simulated = observed + 2 * rep(1:12, 20) %in% 6:8 + stats::rnorm(240, 0, 0.2))
  for (year in c(1990, 1)) {
    d <- diagnose(ts(months, start = year, frequency = 12), lags = 0, trials = 1)
    expect_match(d$regimes$when, "June to August", all = FALSE)
  }
})

test_that("results give their residuals, fitted values and main table", {
  opened <- function(name) load_result(test_path("..", "fixtures", "format-1", paste0(name, ".rlens")))
  d <- opened("diagnosis")
  expect_equal(residuals(d), d$rows$simulated - d$rows$observed)
  expect_equal(fitted(d), unname(d$predicted))
  k <- opened("correction")
  expect_equal(residuals(k), k$held_out$corrected - k$held_out$observed)
  g <- opened("regionalisation")
  expect_equal(residuals(g), g$gauges$predicted - g$gauges$observed)
  e <- opened("glue-behavioural")
  expect_equal(residuals(e), e$bounds$median - e$bounds$observed)
  run$revised <- run$observed + 1
  expect_equal(unname(as.list(residuals(compare(run)))), list(run$simulated - run$observed, rep(1, 240)))
  expect_error(residuals(opened("explanation")), "no observations", class = "residlens_error")
  for (name in c("clustering", "rating", paste0("glue-", c("runs", "ways", "likelihood", "distribution")))) {
    expect_gt(nrow(as.data.frame(opened(name))), 0)
  }
})

test_that("a ranking of models has a ggplot, and residuals for each model", {
  skip_if_not_installed("ggplot2")
  run <- transform(run, near = observed + (simulated - observed) / 2, far = simulated + 1)
  ranked <- compare(run, models = c("far", "near", "simulated"))
  expect_identical(as.character(ggplot2::autoplot(ranked)$data$scope), c("near", "simulated", "far"))
  expect_equal(residuals(ranked)$far, run$far - run$observed)
})

test_that("explain and compare reach us through dplyr's and testthat's generics", {
  skip_if_not_installed("dplyr")
  user <- function(call) eval(substitute(call), list(run = transform(run, revised = observed)), globalenv())
  line <- explain(stats::lm(dist ~ speed, cars), cars)$contributions
  expect_equal(user(dplyr::explain(stats::lm(dist ~ speed, cars), cars))$contributions, line)
  expect_equal(user(generics::explain(model = stats::lm(dist ~ speed, cars), rows = cars))$contributions, line)
  expect_s3_class(user(testthat::compare(run, after = "revised")), "residlens_result")
  expect_true(user(testthat::compare(run, run))$equal)
})

test_that("R's xgboost and Python's work in one process", {
  skip_if_not_installed("xgboost")
  fit <- xgboost::xgboost(run["wind"], run$simulated - run$observed, nrounds = 5, nthreads = 1)
  expect_s3_class(quick_diagnosis(run), "residlens_diagnosis")
  found <- explain(fit, run)
  expect_true(found$exact)
  expect_equal(found$contributions$wind, unname(predict(fit, run["wind"], type = "contrib")[, 1]), tolerance = 1e-5)
})
