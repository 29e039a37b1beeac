# Step 1 of 3: the model, the record and the parameters' ranges. Then source GLUErun.R and GLUEanalysis.R.
library(residlens)
source(system.file("examples", "glue", "pdm.R", package = "residlens"))

# Four generated years. For a real catchment, use read_table() on a file with time, observed, rain and pet in mm a day.
set.seed(1)
days <- 4 * 365
record <- data.frame(
  time = as.Date("2001-01-01") + seq_len(days) - 1,
  rain = rexp(days, 1 / 11) * (runif(days) < 0.35),
  pet = 2.8 - 2 * cos(2 * pi * seq_len(days) / 365)
)
truth <- list(cmax = 180, b = 0.5, quick_share = 0.7, slow_rate = 0.02, quick_rate = 0.5)
# The generated stream loses water in summer, which no parameter set can mimic.
record$observed <- pdm_in_r(truth, record) * ifelse(record$pet > 4, 0.6, 1) * rlnorm(days, 0, 0.1)

ranges <- list(
  cmax = c(1, 500), b = c(0.1, 2), quick_share = c(0.1, 0.99), slow_rate = c(0, 0.1), quick_rate = c(0.1, 0.99)
)
sets <- 1000
