real_data <- function(...) {
  folder <- Sys.getenv("RESIDLENS_DATA")
  testthat::skip_if(!nzchar(folder), "RESIDLENS_DATA does not name the folder of real public data")
  file.path(folder, ...)
}

# Generated: the model is 1 too low from 12:00 to 16:00 local time, and 1 too high in strong wind.
planted <- function(rows = 480, zone = "Pacific/Auckland") {
  withr::local_seed(1)
  run <- data.frame(time = as.POSIXct("2024-03-28", zone) + 3600 * seq_len(rows))
  run$wind <- round(stats::rgamma(rows, 2), 2)
  run$cover <- sample(c("open", "wood"), rows, TRUE)
  run$simulated <- round(stats::rnorm(rows, 12), 2)
  error <- (run$wind > 4) - (as.POSIXlt(run$time)$hour %in% 12:15) + stats::rnorm(rows, 0, 0.1)
  run$observed <- round(run$simulated - error, 2)
  run
}

quick_diagnosis <- function(run, ...) diagnose(run, lags = 0, trials = 1, ...)

# The value of a Python expression, in which `x` is what the engine received.
in_python <- function(x, expression) {
  engine(".__call__", list(reticulate::py_eval(paste("lambda x:", expression), convert = FALSE), x))
}

# Run Python in a process of its own, on the engine that this package carries.
python <- function(...) {
  withr::local_envvar(PYTHONPATH = system.file("python", package = "residlens"))
  printed <- system2(reticulate::py_exe(), shQuote(c(...)), stdout = TRUE, stderr = TRUE)
  testthat::expect(is.null(attr(printed, "status")), paste(printed, collapse = "\n"))
  printed
}

example_file <- function(...) system.file("examples", ..., package = "residlens", mustWork = TRUE)

through_rds <- function(x) unserialize(serialize(x, NULL))
