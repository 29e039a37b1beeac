released <- function(name, ending = "rlens") test_path("..", "fixtures", "format-1", paste0(name, ".", ending))
kinds <- sub("[.]rlens$", "", list.files(dirname(released("")), "[.]rlens$"))

test_that("every file of format 1 opens, prints, and takes its class from its tag", {
  expect_gt(length(kinds), 25)
  classes <- vapply(kinds, function(name) {
    opened <- load_result(released(name))
    expect_output(print(opened))
    class(opened)[1]
  }, "")
  expect_identical(
    unname(classes[c("diagnosis-gp", "glue-explanation", "rating")]),
    c("residlens_diagnosis", "residlens_likelihood_explanation", "residlens_rating_curves")
  )
})

test_that("they predict their old values", {
  questions <- unlist(reticulate::import("json")$loads(paste(readLines(released("questions", "json")), collapse = "")))
  # A saved diagnosis keeps no learner but trees.
  for (name in grep("diagnosis-(ridge|gp|rvm)", names(questions), value = TRUE, invert = TRUE)) {
    rows <- utils::read.csv(released(questions[[name]], "csv"), na.strings = "", check.names = FALSE)
    old <- utils::read.csv(released(name, "csv"), na.strings = "")
    old <- old[setdiff(names(old), c("lower", "upper"))] # An interval may be recomputed.
    found <- predict(load_result(released(name)), rows)
    found <- if (is.data.frame(found)) found[names(old)] else list(found)
    numbers <- function(columns) unname(lapply(columns, function(x) as.double(if (is.character(x)) x == "True" else x)))
    expect_equal(numbers(found), numbers(old), tolerance = 1e-6, label = name)
  }
  bounds <- quantile(load_result(released("glue-behavioural")), c(0.05, 0.5, 0.95))
  old <- utils::read.csv(released("glue-behavioural", "csv"))
  expect_equal(unname(as.list(bounds)), unname(as.list(old)), tolerance = 1e-6)
})

test_that("they report, also after saveRDS", {
  for (name in c("comparison", "explanation")) {
    page <- report(through_rds(load_result(released(name))), withr::local_tempfile(fileext = ".html"))
    expect_match(readLines(page, warn = FALSE), "<img", all = FALSE)
  }
})

test_that("a process model that release 0.1 wrote with saveRDS still runs", {
  old <- through_rds(configure(pdm, rain = "p"))
  list2env(list(class = "PDM", saved = NULL), handle(old))
  table <- data.frame(time = 1:3, p = c(30, 0, 5), pet = 0)
  set <- c(cmax = 10, b = 0, quick_share = 0, slow_rate = 0.5, quick_rate = 0.5)
  expect_equal(old(set, table), configure(pdm, rain = "p")(set, table))
})
