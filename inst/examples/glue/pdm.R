# The probability-distributed model (Moore 2007) in plain R, for daily rain and potential evaporation in mm.
# It is the model that residlens has as `pdm`: a Pareto soil store, three quick tanks in series and one slow tank.
pdm_in_r <- function(parameters, table) {
  cmax <- parameters$cmax
  power <- parameters$b + 1
  full <- cmax / power
  rain <- table$rain
  pet <- table$pet

  soil <- 0
  runoff <- numeric(length(rain))
  for (day in seq_along(rain)) {
    if (rain[day] > 0) {
      # Rain raises the critical capacity C, and 1 - soil / full = (1 - C / cmax)^(b + 1).
      room <- max(1 - soil / full, 0)^(1 / power) - rain[day] / cmax
      soaked <- min(max(full * (1 - max(room, 0)^power) - soil, 0), rain[day])
      soil <- soil + soaked
      runoff[day] <- rain[day] - soaked
    }
    soil <- soil * (1 - min(pet[day] / full, 1))
  }

  tank <- function(inflow, rate) as.double(stats::filter(rate * inflow, 1 - rate, "recursive"))
  quick <- parameters$quick_share * runoff
  for (number in 1:3) quick <- tank(quick, parameters$quick_rate)
  quick + tank((1 - parameters$quick_share) * runoff, parameters$slow_rate)
}
