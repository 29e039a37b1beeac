# Generated: a power law in slope, with 10% noise.
reaches <- withr::with_seed(1, {
  slope <- 10^runif(240, -4, -1)
  data.frame(id = sprintf("%04d", 1:240), slope, area = 10^runif(240, 0, 3), n = slope^0.2 * rlnorm(240, 0, 0.1) / 5)
})
law <- reaches$slope^0.2 / 5
fit <- regionalise(reaches, target = "n", trials = 1, folds = 3)

test_that("the law is recovered, and every reach gets a row", {
  expect_lt(mean(abs(predict(fit, reaches) / law - 1)), 0.08)
  asked <- data.frame(id = c("007", "008"), slope = c(-9999, 0.01), area = 10)
  found <- predict_table(fit, asked)
  expect_identical(list(found$id, is.na(found$n), is.na(found$reason)), list(asked$id, c(TRUE, FALSE), c(FALSE, TRUE)))

  withr::local_dir(withr::local_tempdir())
  utils::write.csv(asked, "reaches.csv", row.names = FALSE)
  expect_equal(sum(predict_file(fit, "reaches.csv", "n.csv")), 2)
  expect_equal(utils::read.csv("n.csv")$n, found$n)

  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(fit), 2)$y, log10(fit$gauges$held_out))
})

test_that("a gbm that was trained on logs predicts in the target's units", {
  skip_if_not_installed("gbm")
  logs <- log(reaches[-1])
  model <- withr::with_seed(1, gbm::gbm(n ~ slope + area, "gaussian", logs, n.trees = 50))
  expect_error(regionalise(reaches, target = "n", model = model), "log=", class = "residlens_error")
  adopted <- regionalise(reaches, target = "n", model = model, log = TRUE)
  expect_equal(predict(through_rds(adopted), reaches), exp(predict(model, logs, n.trees = 50)), tolerance = 1e-12)
})

test_that("a caret method is the learner", {
  skip_if_not_installed("caret")
  line <- regionalise(reaches, target = "n", learner = "lm", log = TRUE, folds = 3)
  expected <- exp(stats::fitted(stats::lm(log(n) ~ log(slope) + log(area), reaches)))
  expect_equal(predict(line, reaches), unname(expected), tolerance = 1e-6)
})

test_that("a scheduler's address gives the local result", {
  skip_if_not(reticulate::py_module_available("distributed"), "Dask is not installed")
  cluster <- reticulate::import("distributed")$LocalCluster(
    n_workers = 1L, threads_per_worker = 1L, processes = FALSE, protocol = "tcp://", host = "127.0.0.1",
    scheduler_port = 0L, dashboard_address = NULL, silence_logs = 50L, scheduler_kwargs = list(dashboard = FALSE)
  )
  withr::defer(cluster$close())
  remote <- regionalise(reaches, target = "n", trials = 1, folds = 3, scheduler = cluster$scheduler_address)
  expect_gt(cluster$scheduler$n_tasks, 0)
  expect_identical(remote$gauges, fit$gauges)
})
