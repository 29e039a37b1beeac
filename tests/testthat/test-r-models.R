skip_if_not_installed("gbm")
skip_if_not_installed("caret")

run <- transform(planted(), cover = factor(cover))
training <- transform(run, residual = simulated - observed)
fit <- withr::with_seed(1, gbm::gbm(residual ~ wind + cover, "gaussian", training, n.trees = 60))

test_that("a live gbm predicts as R does, also after saveRDS", {
  run$wind[3] <- NA
  expect_equal(predict(through_rds(read_model(fit)), rev(run)), predict(fit, run, n.trees = 60), tolerance = 1e-12)
  expect_equal(predict(read_model(fit, trees = 7), run[5, ]), predict(fit, run[5, ], n.trees = 7), tolerance = 1e-12)
  expect_error(read_model(fit, trees = 61), "only 60", class = "residlens_error")
})

test_that("a model of the residual is diagnosed, and its skill is said to be unchecked", {
  d <- diagnose(run, model = fit)
  expect_equal(d$predicted, predict(fit, run, n.trees = 60), tolerance = 1e-9)
  expect_identical(names(d$importance)[1], "wind")
  expect_true(is.na(d$skill))
  expect_match(summary(d)$findings, "not (be )?checked", all = FALSE)
})

test_that("a formula model and a function are explained through R", {
  line <- stats::lm(residual ~ wind + cover, training)
  rows <- run[1:40, ]
  expect_equal(diff(explain(line, rows)$contributions$wind), coef(line)[["wind"]] * diff(rows$wind))
  expect_equal(diff(explain(function(x) 2 * x$speed, cars)$contributions$speed), 2 * diff(cars$speed))
  expect_error(predict(through_rds(read_model(line)), run), "only its own R session", class = "residlens_error")
})

test_that("a caret learner takes its options, and leaves the session's random numbers alone", {
  grid <- data.frame(n.trees = 60, interaction.depth = 2, shrinkage = 0.2, n.minobsinnode = 5)
  withr::local_seed(2)
  before <- .Random.seed
  d <- diagnose(run, learner = through_rds(caret_learner("gbm", tuneGrid = grid)), lags = 0, folds = 3)
  expect_gt(d$skill, 0.7)
  expect_identical(.Random.seed, before)
})

test_that("the mixed example trains in R, explains in Python and reads the result in R", {
  withr::local_dir(withr::local_tempdir())
  made <- new.env()
  suppressMessages(source(example_file("mixed", "1-train.R"), made))
  python(example_file("mixed", "2-explain.py"))
  expect_output(source(example_file("mixed", "3-read.R"), made), "canopy_temp")
  expect_equal(made$diagnosis$predicted, predict(made$fit, made$table), tolerance = 1e-9)
  expect_setequal(names(made$diagnosis$importance), made$fit$coefnames)
})
