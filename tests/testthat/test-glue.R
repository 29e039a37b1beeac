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
  outcome <- tryCatch(glue_run(slow, record, parameters = sets["k"]), interrupt = function(interrupt) "stopped")
  expect_identical(list(outcome, started), list("stopped", 1))
})
