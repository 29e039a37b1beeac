sets <- data.frame(k = 1:4, lik1 = c(0.1, 0.4, 0.8, 0.3), lik2 = c(0.5, 0.5, 0.2, 0), peak = c(9, 12, 15, 21))

test_that("each transform and combination gives its worked value, from a file", {
  path <- withr::local_tempfile()
  utils::write.table(sets, path, row.names = FALSE)
  transformed <- function(...) unname(GLUE_transform(path, 1, ..., plot = FALSE)$values)
  expect_equal(transformed("thresh", 0.35), c(0, 0.4, 0.8, 0))
  expect_equal(transformed("norm"), c(0, 3, 7, 2) / 7)
  expect_equal(transformed("power", 2), sets$lik1^2)
  expect_equal(transformed("log", 2), pmax(log(sets$lik1) + 2, 0))
  expect_equal(transformed("exp", 2), exp(2 * sets$lik1))
  combined <- function(...) unname(GLUE_combine(path, 1, 2, ..., plot = FALSE)$values)
  expect_equal(combined("bayes"), sets$lik1 * sets$lik2)
  expect_equal(combined("weights", 2, 3), 2 * sets$lik1 + 3 * sets$lik2)
  expect_equal(combined("fuzzyuni"), pmax(sets$lik1, sets$lik2))
  expect_equal(combined("fuzzyint"), pmin(sets$lik1, sets$lik2))
})

test_that("quantiles invert the weighted distribution", {
  found <- GLUE_quantiles(sets, 2, 1, plot = FALSE)
  expect_equal(c(found$lower, found$median, found$upper), c(9, 12, 15))
  expect_equal(unname(quantile(found, 0.4)), 9)
  expect_equal(GLUE_quantiles(sets, GLUE_transform(sets, 1, "thresh", 0.5, plot = FALSE), 1, plot = FALSE)$lower, 15)
  expect_equal(weighted_quantiles(cbind(1:3, 6:4), c(1, 1, 8), c(0.05, 0.5)), cbind(c(1, 3), c(4, 4)))
  expect_equal(unname(behavioural(glue_from_tables(sets["k"], sets["lik2"]))$weights), c(5, 5, 2) / 12)
})

test_that("the example's plain R model gives our scores and bounds, and goes on to a diagnosis", {
  withr::local_dir(withr::local_tempdir())
  withr::local_pdf(NULL)
  withr::local_preserve_seed()
  made <- new.env()
  source(example_file("glue", "GLUEsetup.R"), made)
  made$sets <- 150
  expect_output(for (step in c("GLUErun.R", "GLUEanalysis.R")) source(example_file("glue", step), made), "behavioural")

  ours <- glue_run(pdm, made$record, parameters = made$runs$parameters, warmup = 365, validation = 0.3)
  expect_equal(made$runs$scores, ours$scores, tolerance = 1e-10)
  expect_equal(made$ensemble$bounds, GLUEanalysis("NSE", 0.6, plot = FALSE)$bounds, tolerance = 1e-10)
  expect_identical(made$ensemble$bounds$time, made$record$time)
  expect_true(made$diagnosis$structured)
  expect_setequal(list.files(), c("glue.html", "diagnosis.html"))

  forcing <- made$record[1:50, ]
  restored <- through_rds(made$ensemble)
  expect_error(quantile(restored, table = forcing), "with_model", class = "residlens_error")
  expect_equal(quantile(with_model(restored, pdm), table = forcing), quantile(made$ensemble, table = forcing))
  expect_setequal(names(explain(ours)$importance), names(made$ranges))
  expect_equal(nrow(cluster(behavioural(ours, top = 0.5))$ways), 1)

  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(made$ensemble), 1)$ymax, made$ensemble$bounds$upper)
  expect_setequal(ggplot2::layer_data(ggplot2::autoplot(ours, measure = "KGE"))$y, ours$scores$kge)
})

test_that("a run that stops or gives NA has failed, and an R measure knows its direction", {
  record <- data.frame(time = 1:20, observed = 1:20)
  line <- function(p, table) if (p$k == 3) stop("too steep") else if (p$k == 4) NA * table$time else table$time + p$k
  worst <- list(worst = list(function(observed, simulated) max(abs(simulated - observed)), "lower"))
  runs <- glue_run(line, record, parameters = sets["k"], measures = worst)
  expect_equal(runs$scores$worst, c(1, 2, NA, NA))
  expect_match(runs$failures[1], "too steep")
  expect_equal(unname(behavioural(runs, "worst")$weights), c(2, 1) / 3)
  expect_equal(unname(likelihood(runs, "rmse", 1.5)$values), c(1, 0, 0, 0))
  expect_equal(behavioural(glue_pool(a = runs, b = runs), "rmse")$structures$weight, c(0.5, 0.5))
  expect_error(GLUEanalysis("NSE", 0.999), "The best nse is 0.9699", class = "residlens_error")
})

test_that("PDM conserves mass, and takes other column names", {
  storm <- data.frame(time = 1:4, P = c(30, 0, 5, 0), pet = 2)
  balance <- water_balance(configure(pdm, rain = "P"), glue_sample(list(
    cmax = c(9, 50), b = 1:2, quick_share = 0:1, slow_rate = 0:1, quick_rate = 0:1
  ), n = 1) |> unlist(), storm)
  expect_equal(sum(balance[c("flow", "evaporation")], balance[4, c("soil", "quick", "slow")]), 35)
})

test_that("Ctrl-C inside an R model stops the whole job", {
  skip_on_os("windows")
  started <- 0
  slow <- function(p, table) {
    started <<- started + 1
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(2)
    table$time
  }
  record <- data.frame(time = 1:20, observed = 1:20)
  stopping <- function(model, ...) {
    tryCatch(glue_run(model, record, parameters = sets["k"], ...), interrupt = function(interrupt) "stopped")
  }
  expect_identical(list(stopping(slow, workers = 0), started), list("stopped", 1))
  parent <- Sys.getpid()
  hanging <- function(p, table) Sys.sleep(600 * tools::pskill(parent, tools::SIGINT))
  expect_identical(stopping(hanging, workers = 1), "stopped")
})

test_that("an R model that crashes, quits or hangs fails those runs alone, and the session is unharmed", {
  skip_on_os("windows")
  record <- data.frame(time = 1:20, observed = 1:20)
  writeLines("kept", kept <- withr::local_tempfile())
  model <- function(p, table) {
    switch(p$k, tools::pskill(Sys.getpid(), 11L), quit(save = "no"), repeat NULL)
    table$time + p$k
  }
  runs <- glue_run(model, record, parameters = data.frame(k = 1:6), timeout = 2)
  expect_equal(runs$scores$rmse, c(NA, NA, NA, 4:6))
  for (run in 1:3) expect_match(runs$failures[run], c("signal 11", "quit", "timeout")[run])
  expect_identical(readLines(kept), "kept")
})

test_that("airGR's conventions are taken: a vector, an OutputsModel with no warm-up, and a matrix of ranges", {
  record <- data.frame(time = as.Date("2001-01-01") + 0:39, rain = (1:40) %% 7)
  record$observed <- 2 * record$rain + 1
  # A stand-in that checks and returns what airGR's RunModel functions do.
  run_model <- function(inputs, period, values, outputs = c("DatesR", "Qsim")) {
    if (!is.vector(values) || !is.numeric(values)) stop("'Param' must be a numeric vector")
    made <- list(DatesR = as.POSIXlt(inputs$time)[period], Qsim = (values[1] * inputs$rain + values[2])[period])
    structure(c(made[outputs], list(StateEnd = list(Store = 1))), class = c("OutputsModel", "daily", "GR"))
  }
  ranges <- rbind(c(1, 0, 5), c(3, 2, 5))
  job <- function(model, ...) glue_run(model, record, ranges = ranges, n = 6, ...)
  plain <- job(function(p, table) p$X1 * table$rain + p$X2, warmup = 10)
  dated <- function(p, table) run_model(table, 11:40, p)
  expect_equal(job(dated, warmup = "2001-01-11")$scores, plain$scores)
  expect_equal(job(function(p, table) run_model(table, 11:40, p, "Qsim"), warmup = 10)$scores, plain$scores)
  expect_equal(behavioural(job(dated, warmup = 10), "rmse")$bounds[11:40, ], behavioural(plain, "rmse")$bounds[11:40, ])
  expect_error(job(dated), "warmup='2001-01-11'", class = "residlens_error")
  expect_equal(glue_run(dated, record, parameters = c(X1 = 2, X2 = 1), warmup = 10)$scores$nse, 1)
})

test_that("a measure of (sim, obs), as hydroGOF's are, gets its arguments by name", {
  efficiency <- function(sim, obs, ...) 1 - sum((obs - sim)^2) / sum((obs - mean(obs))^2)
  record <- data.frame(time = 1:20, observed = 1:20)
  runs <- glue_run(function(p, table) p$k * table$time / 2, record, parameters = sets["k"],
                   measures = list(theirs = list(efficiency, "higher"), pbias = "pbias"))
  expect_equal(runs$scores$theirs, runs$scores$nse)
  expect_equal(runs$scores$pbias, c(50, 0, 50, 100))
})

test_that("a checkpoint is tied to the R functions and values that a model uses", {
  record <- data.frame(time = 1:20, observed = 1:20)
  limit <- 3.5
  store <- function(k) if (k > limit) 9 else k
  model <- function(p, table) store(p$k) * table$time
  folder <- withr::local_tempdir()
  job <- function() glue_run(model, record, parameters = sets["k"], checkpoint = folder, workers = 0)$scores
  expect_equal(job(), job())
  limit <- 3.9
  expect_error(job(), "model's code", class = "residlens_error")
  limit <- 3.5
  store <- function(k) if (k > limit) 8 else k
  expect_error(job(), "model's code", class = "residlens_error")
})

test_that("a program is a model", {
  skip_on_os("windows")
  writeLines(c("flow", "{{k}}", "5", "6"), template <- withr::local_tempfile())
  model <- glue_command(c("cp", "set.txt", "out.csv"), "out.csv", template = c(set.txt = template))
  runs <- glue_run(model, data.frame(time = 1:3, observed = 4:6), parameters = sets["k"])
  expect_equal(runs$scores$rmse, (3:0) / sqrt(3))
})
