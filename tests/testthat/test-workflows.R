test_that("a corrector forecasts from the observations up to each issue time", {
  run <- planted()
  corrector <- correct(run[1:380, ], horizons = c(1, 3), learner = "ridge")
  run$observed[478:480] <- NA
  found <- forecast(through_rds(corrector), run, latest = TRUE)
  expect_equal(as.numeric(found$time), as.numeric(run$time[478:480]))
  expect_equal(found$observation_age, 1:3)
  expect_true(all(found$lower < found$corrected & found$corrected < found$upper))
  expect_equal(unique(corrector$forecast_scores$horizon), c(1, 3))
})

test_that("a corrector gives identical values after saving, and in Python", {
  withr::local_dir(withr::local_tempdir())
  run <- planted()
  corrector <- correct(run[1:380, ])
  found <- predict(corrector, run[names(run) != "observed"], level = 0.8)
  expect_lt(scores(run$observed[381:480], found$corrected[381:480])[["rmse"]], 0.3)
  expect_identical(predict(through_rds(corrector), run, level = 0.8), found)

  save_result(corrector, "corrector.rlens")
  expect_identical(predict(load_result("corrector.rlens"), run, level = 0.8), found)
  utils::write.csv(transform(run, time = format(time, "%FT%T%z")), "run.csv", row.names = FALSE)
  python("-c", paste0(
    "import residlens as rl; found = rl.load('corrector.rlens').predict(rl.read_table('run.csv'), level=0.8); ",
    "found[['corrected', 'upper']].to_numpy().T.tofile('found')"
  ))
  expect_identical(readBin("found", "double", 1000), c(found$corrected, found$upper))

  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(corrector), 3)$y, corrector$held_out$corrected)
})

test_that("mending the stream's shade helps the afternoon and leaves the night", {
  run <- demo_case_study()
  model <- through_rds(demo_model())
  expect_equal(model(list(), run), run$simulated)
  run$revised <- heat_fluxes(model, transform(run, shade_factor = demo_afternoon_shade(time)))$simulated
  expect_equal(run$revised, demo_mend(run)$shade_mended)

  comparison <- compare(run, periods = c(afternoon = "12:00-17:00", night = "23:00-06:00"))
  expect_true(comparison$improved)
  expect_lt(comparison$periods["afternoon", "change"], -0.5)
  expect_lt(abs(comparison$periods["night", "change"]), 0.02)
  expect_gt(mean(configure(model, shade = 0)(list(), run) - run$simulated), 0.1)

  skip_if_not_installed("ggplot2")
  changes <- c(comparison$overall$change, comparison$seasons$change, comparison$classes$change,
               comparison$periods$change)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(comparison), 3)$x, 100 * changes)
})

test_that("an HFLUX workbook runs", {
  read <- read_hflux(real_data("catchment", "hflux_input.xlsx"))
  simulated <- through_rds(read$model)(list(), read$table)
  expect_lt(scores(read$table$observed, simulated)[["rmse"]], 0.45)
})

test_that("roughness is fitted to Manning's equation", {
  gaugings <- data.frame(stage = 1:5 / 2)
  area <- 10 * gaugings$stage
  gaugings$flow <- area * (area / (10 + 2 * gaugings$stage))^(2 / 3) * sqrt(1e-3) / 0.03
  expect_equal(rating_curve(c(n = 0.03, slope = 1e-3, width = 10), gaugings), gaugings$flow)
  expect_equal(fit_roughness(gaugings, slope = 1e-3, width = 10)$reaches$n, 0.03)
  expect_equal(score_curves(gaugings, 0.03, slope = 1e-3, width = 10)$reaches$nrmse, 0)
  expect_equal(flat_tub(c(0, 1, 5), 2, cell_area = 10)$volume, 30)
})
