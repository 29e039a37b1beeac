# Run by bench_r.py, for which it prints one row of tab-separated fields for each comparison.
given <- commandArgs(TRUE)
pkgload::load_all(given[1], quiet = TRUE)
set.seed(1)

seconds <- function(work, repeats = 5) min(replicate(repeats, system.time(work())[["elapsed"]]))
emit <- function(...) cat(paste(..., sep = "\t"), "\n", sep = "")

columns <- function(rows = 1e6) {
  gaps <- function(x) replace(x, sample(rows, rows / 100), NA)
  labels <- sprintf("site %03d", 1:200)
  kinds <- list(
    real = function() rnorm(rows),
    whole = function() sample(1000L, rows, TRUE),
    flag = function() runif(rows) < 0.5,
    level = function() factor(sample(labels, rows, TRUE)),
    text = function() sample(labels, rows, TRUE),
    day = function() as.Date("2000-01-01") + sample(9000, rows, TRUE),
    time = function() as.POSIXct("2000-01-01", "Europe/Berlin") + 60 * seq_len(rows)
  )
  mixed <- data.frame(lapply(rep(kinds, c(8, 3, 2, 2, 2, 1, 2)), function(make) gaps(make())))
  numeric <- data.frame(replicate(20, gaps(rnorm(rows))))

  values <- reticulate::import_from_path("residlens.r.values", file.path(given[1], "python"), convert = FALSE)
  there <- function() values$from_r(bridge()$pack(mixed))
  ours <- there()
  theirs <- reticulate::r_to_py(numeric)
  back <- function() bridge()$unpack(reticulate::py_to_r(values$to_r(ours)))
  same <- identical(back(), mixed)
  peer <- "reticulate on 20 numeric columns"
  to_python <- seconds(function() reticulate::r_to_py(numeric))
  emit("1,000,000 x 20 mixed, R to Python", seconds(there), peer, to_python, 0.5, "returns identical", same)
  to_r <- seconds(function() reticulate::py_to_r(theirs))
  emit("1,000,000 x 20 mixed, Python to R", seconds(back), peer, to_r, 0.5, "returns identical", same)
}

gbm <- function(part = 20000) {
  x <- as.data.frame(matrix(rnorm(5e5), ncol = 5))
  y <- sin(2 * x$V1) + x$V2 * x$V3 + rnorm(1e5)
  fit <- gbm::gbm.fit(x[1:1500, ], y[1:1500], distribution = "gaussian", n.trees = 3000, interaction.depth = 12,
                      shrinkage = 0.01, verbose = FALSE)
  model <- read_model(fit)
  found <- predict(model, x)
  theirs <- system.time(expected <- predict(fit, x[seq_len(part), ], n.trees = 3000))[["elapsed"]] * nrow(x) / part
  gap <- max(abs(found[seq_len(part)] - expected))
  case <- "predict() in R, 3,000 trees of depth 12 on 100,000 rows"
  agreement <- sprintf("largest difference %.1e", gap)
  emit(case, seconds(function() predict(model, x)), "predict.gbm", theirs, 40, agreement, gap < 1e-9)
  both <- seconds(function() predict(read_model(fit), x))
  emit("The same with read_model()", both, "predict.gbm", theirs, 40, agreement, gap < 1e-9)
}

for (name in given[-1]) list(columns = columns, gbm = gbm)[[name]]()
