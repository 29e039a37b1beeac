test_that("locate names the wrong parameter of an R model, also from planned runs", {
  set.seed(1)
  table <- data.frame(time = 1:400, rain = rexp(400))
  tank <- function(parameters, table) {
    as.double(stats::filter(parameters$share * parameters$k * table$rain, 1 - parameters$k, "recursive"))
  }
  table$observed <- tank(list(k = 0.3, share = 0.6), table) + rnorm(400, 0, 0.03)
  where <- locate(tank, table, parameters = c(k = 0.16, share = 0.6), ranges = list(k = c(0.02, 0.9)), budget = 30)
  expect_identical(where$verdict, "parameter")
  expect_equal(where$suggested[["k"]], 0.3, tolerance = 0.05)
  expect_output(print(where), "k would have to be higher")

  sets <- locate_plan(c(k = 0.16, share = 0.6))
  outputs <- t(sapply(seq_len(nrow(sets)), function(run) tank(sets[run, ], table)))
  planned <- locate(NULL, table, parameters = sets, simulations = outputs)
  expect_equal(planned$suggested[["k"]], 0.3, tolerance = 0.05)
})
