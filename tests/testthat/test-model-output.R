test_that("each model's or agency's file gives its known result", {
  known <- function(file, rows, column, mean, ...) {
    table <- read_table(real_data(file), ...)
    expect_identical(nrow(table), as.integer(rows), label = file)
    expect_equal(mean(table[[column]], na.rm = TRUE), mean, tolerance = 1e-6, label = file)
    invisible(table)
  }
  known("small/01_doubled_tab_header.txt", 6, "Air", -0.5)
  known("small/02_sparse_units_row.txt", 6, "flo_out", 11.75)
  zoned <- known("small/03_declared_missing.zrx", 8, "value", 1.3)
  expect_identical(format(zoned$time[1], "%F %R%z"), "2016-07-04 00:00+0200")
  dated <- known("small/04_days_since_reference.dat", 6, "0.000", 12.75, origin = as.Date("1981-01-01"))
  expect_identical(format(dated$time[1], "%F"), "2016-08-05")
  known("small/05_numeric_header.dat", 6, "0.500", 14.25)
  known("small/06_stacked_stations.zrx", 5, "value", 104, where = list(site = 12))
  known("small/07_wide_sites.csv", 24, "observed", 3.675, wide = "pairs")
  known("small/08_long_variables.csv", 4, "result", 2.25, where = c(quantity = "Nitrate"))
  known("small/09_fixed_width_reaches.rch", 8, "FLOW_OUTcms", 3.75)
  known("small/09b_fixed_width_shifted.rch", 8, "TOT Xkg", 5)
  known("small/10_names_listed_above.data", 6, "runoff", 3.75)
  known("small/10_names_listed_above.tss", 6, "57", 7.875)
  known("small/10_names_listed_above.dat", 6, "model_flow", 3.6)
  known("small/11_summary_row_under_header.csv", 6, "LATENT", 40)
  expect_identical(format(known("small/12_zone_column.csv", 4, "conc", 1.25)$time[3], "%R%z"), "08:00-0600")
  expect_identical(known("small/13_censored.csv", 6, "TP", 2.35 / 6)$TP_remark, c(NA, "<", NA, ">", "<", NA))
  known("small/15_names_over_two_rows.txt", 6, "evap", 0.7)
  known("small/17_moving_layers.nc", 12, "temp", 10.5)
  known("small/18_calendar_360.nc", 6, "simulated", 2.5)
  known("model-output/swat_monthly.rch", 2880, "FLOW_OUTcms", 2.590446)
  known("model-output/simstrat_T_out.dat", 40, "0.160", 4.422122)
  known("model-output/lisflood.tss", 1461, "1", 9.998736)
  known("model-output/prms_statvar.dat", 5115, "basin_cfs", 12.853098)
  known("model-output/one_station.zrx", 4, "value", 0.1625)
  known("model-output/three_stations.zrx", 45, "value", 1.339778)
  known("model-output/buoy.wtr", 200, "wtr_0", 15.990621)
  known("model-output/usgs_samples.csv", 3, "Result_Measure", 15.866667, where = c(quantity = "Temperature, water"))
  lake <- read_table(real_data("model-output/glm_output.nc"))
  expect_equal(mean(lake$temp[!duplicated(lake$time, fromLast = TRUE)]), 11.487535, tolerance = 1e-6)
})

test_that("what a file declares survives in R, and steers the join", {
  hype <- lapply(c("timeCOUT", "Qobs", "Pobs"), function(name) real_data("model-output/hype", paste0(name, ".txt")))
  table <- do.call(join, lapply(hype, read_table))
  expect_equal(colMeans(table[c("observed", "simulated")]), c(observed = 2.452107, simulated = 1.256241),
               tolerance = 1e-6)
  small <- function(...) lapply(c(...), function(name) read_table(real_data("small", name)))
  depths <- join(small("14_depths_obs.csv", "14_depths_model.csv"), site = "depth")
  expect_equal(depths$simulated - depths$observed, rep(1, 6))
  reach <- join(small("20_gauge.csv", "20_many_reaches.txt"), observed = "flow", where = list(unit = 3))
  expect_equal(reach$flo_out, seq(30.5, 34, 0.5))
  expect_identical(nrow(join(small("02_gauge.csv", "16_counter_named_time.csv"), observed = "flow (m3/s)")), 6L)
  logger <- withr::local_tempfile(lines = c(
    "TOA5,a", "TIMESTAMP,Q", "TS,m3/s", ",Avg", sprintf("2020-01-%d 00:00:00,%d", 14:18, 13:17)
  ))
  model <- data.frame(time = as.Date("2020-01-13") + 0:4, simulated = 13:17)
  expect_equal(join(read_table(logger), model, observed = "Q")$simulated, 13:17)
})

test_that("an open meaning is a question, which the options settle", {
  hours <- data.frame(time = as.POSIXct("2020-01-13 09:00", "UTC") + 3600 * 0:479, simulated = sin(1:480 / 9) + 2)
  days <- data.frame(time = hours$time[1] + 86400 * 0:19, observed = colMeans(matrix(hours$simulated, 24)))
  expect_error(join(days, hours), "stamp", class = "residlens_error")
  table <- join(days, hours, meaning = "mean", stamp = c(observed = "start", simulated = "start"))
  expect_equal(table$simulated, table$observed)
})

test_that("dates that lost their class are a question", {
  run <- transform(planted(), time = as.integer(as.Date("2020-01-01")) + 1:480)
  names(run)[1] <- "date"
  expect_error(join(run, time = "date"), "2020-01-02", class = "residlens_error")
})

test_that("a perfect model has no error, however its files are written", {
  file <- function(header, ...) {
    withr::local_tempfile(lines = c(header, paste(..., sep = ",")), .local_envir = parent.frame())
  }
  hours <- as.POSIXct("2020-01-13", "UTC") + 3600 * 0:479
  clock <- format(hours, "%F %R")
  days <- as.Date("2020-01-13") + 0:19
  flow <- round(sin(1:480 / 9) + 2, 2)
  means <- colMeans(matrix(flow, 24))
  perfect <- function(gauge, model, wanted, ..., observed = "observed", simulated = "simulated") {
    table <- join(read_table(gauge), read_table(model), observed = observed, simulated = simulated, ...)
    expect_equal(table[[simulated]], wanted)
    expect_equal(table[[observed]], wanted)
  }
  totals <- file("date,Q (mm)", days, 24 * means)
  perfect(totals, file("time,S (mm)", clock, flow), 24 * means, observed = "Q (mm)", simulated = "S (mm)")
  closing <- file("date,hour,S (mm)", rep(days, each = 24), paste0(1:24, ":00"), flow)
  perfect(totals, closing, 24 * means, observed = "Q (mm)", simulated = "S (mm)")
  perfect(file("time,observed", clock, flow), file("date,simulated", days, means), means)
  gauge <- file("date,observed", days, means)
  perfect(gauge, file("time,simulated", paste0(days, "T00:00Z"), means), means, zone = "Pacific/Auckland")
  dates <- seq(as.Date("2001-01-01"), as.Date("2004-12-31"), "day")
  years <- as.numeric(format(dates, "%Y"))
  perfect(file("year,observed", 2001:2004, 1:4), file("date,simulated", dates, years - 2000), 1:4)

  run <- withr::local_tempfile(fileext = ".nc")
  reticulate::py_run_string(local = TRUE, sprintf("
import netCDF4
with netCDF4.Dataset(r'%s', 'w') as data:
    data.createDimension('time', 20), data.createDimension('ends', 2)
    time, flow = data.createVariable('time', 'f8', ('time',)), data.createVariable('simulated', 'f8', ('time',))
    time.units, time.bounds, flow.cell_methods = 'days since 2020-01-13 00:00 -06:00', 'ends', 'time: mean'
    time[:], flow[:] = list(range(1, 21)), [%s]
    data.createVariable('ends', 'f8', ('time', 'ends'))[:] = list(zip(range(20), range(1, 21)))
", run, toString(means)))
  perfect(gauge, run, means)

  weather <- file("time,rain (mm hour-1),RR (mm),wind_dir", clock, 1, 1, c(340, 40))
  drivers <- join(read_table(gauge), read_table(weather))
  expect_equal(unlist(drivers[1, 3:5], use.names = FALSE), c(1, 24, 10))
  rdb <- c("agency_cd\tsite_no\tdatetime\t1_00060_00003", "5s\t15s\t20d\t14n")
  sites <- c(rdb, "USGS\t01491000\t2020-01-13\tIce", rdb, "USGS\t01645000\t2020-01-13\t5")
  expect_identical(read_table(withr::local_tempfile(lines = sites))[["1_00060_00003"]], c(NA, 5))
})
