# GLUE on ten years of the Leaf River with a model written in R, and then where that model's structure fails.
# Usage: RESIDLENS_DATA=FOLDER Rscript examples/leaf_river_glue.R [SETS]
# It writes to residlens-leaf/.
library(residlens)
sets <- as.integer(c(commandArgs(TRUE), 2000)[1])
out <- "residlens-leaf"

# The model is any function(parameters, table) that gives a flow for each row. This one is PDM, in plain R.
source(system.file("examples", "glue", "pdm.R", package = "residlens"))
ranges <- list(
  cmax = c(1, 500), b = c(0.1, 2), quick_share = c(0.1, 0.99), slow_rate = c(0, 0.1), quick_rate = c(0.1, 0.99)
)

leaf <- read_table(file.path(Sys.getenv("RESIDLENS_DATA"), "catchment", "leaf_river.csv"))
leaf$time <- as.Date(leaf$time)
attr(leaf, "units") <- list(observed = "mm/d", rain = "mm/d", pet = "mm/d")
leaf <- leaf[leaf$time < "1958-10-01", ]

# The first year fills the stores, and the last three take no part in the weights.
runs <- glue_run(pdm_in_r, leaf, ranges = ranges, n = sets, warmup = 365, validation = "1955-10-01")
ensemble <- behavioural(runs, "nse", 0.6)
print(ensemble)
report(ensemble, file.path(out, "glue.html"))
plot(ensemble, "hydrograph", start = "1955-10-01", log = TRUE, file = file.path(out, "validation.png"))

# An error that every behavioural set shares is no fault of the parameters.
diagnosis <- diagnose(ensemble)
print(diagnosis)
report(diagnosis, file.path(out, "diagnosis.html"))

scored <- ensemble$bounds[ensemble$bounds$period != "warm-up", ]
flow <- cut(scored$observed, quantile(scored$observed, c(0, 0.3, 0.99, 1)), c("lowest 30%", "middle", "top 1%"), TRUE)
beyond <- with(scored, data.frame(every_run_too_high = lowest > observed, every_run_too_low = highest < observed))
print(aggregate(beyond, list(flow = flow), mean), digits = 2)

save_result(ensemble, file.path(out, "ensemble.rlens"))
save_result(diagnosis, file.path(out, "diagnosis.rlens"))
