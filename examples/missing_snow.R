# A model that lacks snow, on a mountain river: diagnose it, locate the fault, add snow, and compare.
# Usage: RESIDLENS_DATA=FOLDER Rscript examples/missing_snow.R
# It writes to residlens-snow/.
library(residlens)
out <- "residlens-snow"

river <- read_table(file.path(Sys.getenv("RESIDLENS_DATA"), "runs", "sacsma_camels.csv"))
river <- river[river$time < "1992-10-01", c("time", "observed", "precip", "air_temp", "pet")]
river$time <- as.Date(river$time)
later <- "1989-10-01" # The last three years choose nothing.

# Each model is calibrated in the same way: it takes the best of 500 sets.
calibrated <- function(model, ranges) {
  runs <- glue_run(model, river, ranges = ranges, n = 500, warmup = 365, validation = later, workers = 0)
  unlist(behavioural(runs, "nse", top = 1 / 500)$parameters)
}
ranges <- list(
  cmax = c(1, 800), b = c(0.1, 2), quick_share = c(0.01, 0.99), slow_rate = c(0.001, 0.1), quick_rate = c(0.02, 0.5)
)
rain_only <- configure(pdm, rain = "precip")
present <- calibrated(rain_only, ranges)
before <- rain_only(present, river)

# 1. When is it wrong?
scored <- river$time >= "1981-10-01" & river$time < later
diagnosis <- diagnose(cbind(river, simulated = before)[scored, ])
print(diagnosis)

# 2. Would other values mend it, or does it lack a process?
where <- locate(rain_only, river, parameters = present, ranges = ranges, validation = later, diagnosis = diagnosis)
print(where)

# 3. Add a degree-day snowpack. `melt` is in mm for each degree and day.
with_snow <- function(parameters, table) {
  snow <- table$precip * (table$air_temp < 0)
  balance <- cumsum(snow - parameters[["melt"]] * pmax(table$air_temp, 0))
  pack <- balance - pmin(cummin(balance), 0)
  table$precip <- pmax(table$precip - diff(c(0, pack)), 0)
  rain_only(parameters[names(ranges)], table)
}
after <- with_snow(calibrated(with_snow, c(ranges, list(melt = c(0.5, 6)))), river)

# 4. Did it help, on the later years?
comparison <- compare(cbind(river, before, after)[river$time >= later, ], before = "before", after = "after")
print(comparison)

report(where, file.path(out, "location.html"))
save_result(where, file.path(out, "location.rlens"))
save_result(comparison, file.path(out, "comparison.rlens"))
