test_that("a missing value of each type is still missing in Python, and the rest are unchanged", {
  skip_if_not_installed("bit64")
  table <- data.frame(
    whole = c(7L, NA), flag = c(TRUE, NA), real = c(1.5, NA), text = c("NA", NA), level = factor(c("b", NA)),
    day = as.Date(c("2024-07-01", NA)), time = as.POSIXct(c("2024-07-01 14:30", NA), "Europe/Berlin"),
    long = bit64::as.integer64(c("9007199254740993", NA))
  )
  expect_identical(in_python(table, "x.isna().iloc[1].tolist()"), rep(TRUE, 8))
  expect_identical(in_python(table, "[str(column.iloc[0]) for _, column in x.items()]"), c(
    "7", "True", "1.5", "NA", "b", "2024-07-01 00:00:00", "2024-07-01 14:30:00+02:00", "9007199254740993"
  ))
  expect_identical(in_python(table, "x"), table)
  expect_identical(in_python(table[1, ], "x"), table[1, ])
  expect_identical(in_python(table[0, ], "x")$whole, integer())
  for (storage in c("python", "pyarrow")) {
    expect_identical(in_python(table, sprintf("x.astype({'text': 'string[%s]'})", storage))$text, table$text)
  }
})

test_that("times with no zone of their own keep the session's hour", {
  withr::local_timezone("America/Denver")
  expect_equal(in_python(data.frame(time = as.POSIXct("2024-07-01 14:00")), "x['time'].dt.hour.item()"), 14)
})

test_that("repeated names lose no column, and the engine names them", {
  run <- cbind(planted(), wind = 1)
  expect_equal(in_python(run, "x.shape[1]"), 6)
  expect_error(diagnose(run), "wind", class = "residlens_error")
})

test_that("tibbles, zoo and xts series give the data frame's result", {
  skip_if_not_installed("xts")
  skip_if_not_installed("tibble")
  run <- transform(planted(), revised = observed + 0.1, cover = NULL)
  expected <- compare(run, periods = "12:00-16:00")$periods
  for (table in list(tibble::as_tibble(run), zoo::zoo(run[-1], run$time), xts::xts(run[-1], run$time))) {
    expect_identical(compare(table, periods = "12:00-16:00")$periods, expected)
  }
})

test_that("results keep the row names and the dates of their table", {
  run <- transform(planted(), revised = observed, time = as.Date("2020-01-01") + 1:480)[c(300:201, 5:50), ]
  expect_identical(compare(run)$rows["time"], run["time"])
  rownames(run) <- paste0("r", seq_len(nrow(run)))
  expect_identical(rownames(compare(run)$rows), rownames(run))
})

test_that("Latin-1 text crosses if it is marked, and is named if it is not", {
  withr::local_locale(c(LC_CTYPE = "C.UTF-8"))
  label <- rawToChar(as.raw(c(0x53, 0xe9)))
  expect_error(in_python(data.frame(label), "x"), "fileEncoding", class = "residlens_error")
  Encoding(label) <- "latin1"
  expect_equal(in_python(data.frame(label), "ord(x['label'].item()[1])"), 0xe9)
})

test_that("a message counts rows as R does", {
  run <- planted()
  run$observed[7] <- "ice"
  expect_error(diagnose(run), "row 7\\b", class = "residlens_error")
})

test_that("each file as its source saved it gives the published result", {
  read <- function(name, rows, first, ...) {
    table <- read_table(real_data("as-saved", name), ...)
    expect_identical(c(nrow(table), format(table$time[1], "%F %R")), c(as.character(rows), first))
    table
  }
  named <- function(table, pattern) table[[grep(pattern, names(table))[1]]]
  usgs <- read("usgs_daily.rdb", 31, "2012-09-01 00:00")
  expect_equal(mean(named(usgs, "00060_00003$")), 383.774, tolerance = 1e-5)
  expect_match(usgs$site_no, "^0")
  expect_true(is.numeric(read("campbell_toa5.dat", 5, "2022-07-12 00:00")$RECORD))
  flow <- read("bavaria_flow.csv", 13468, "1978-11-01 00:00")$Mittelwert
  expect_equal(mean(flow, na.rm = TRUE), 0.418091, tolerance = 1e-5)
  expect_equal(sum(is.na(flow)), 41)
  hobo <- read("hobo_logger.csv", 20884, "2021-04-08 23:00", date_order = "ymd")
  expect_equal(mean(named(hobo, "^Temp"), na.rm = TRUE), 12.9536, tolerance = 1e-5)
  tower <- read("flux_tower.txt", 17520, "1998-01-01 00:30")
  expect_equal(mean(tower$Tair, na.rm = TRUE), 8.57316, tolerance = 1e-5)
  expect_equal(sum(is.na(tower$Tair)), 85)
  expect_identical(attr(tower, "units")$Tair, "degC")
  read("well_logger.xlsx", 32925, "2012-11-28 16:45")
  expect_equal(mean(read("camels_model_output.txt", 11049, "1980-10-01 12:00")$OBS_RUN), 1.72474, tolerance = 1e-5)
})

test_that("a file joins a data frame, and its units and notes go on to the engine", {
  path <- withr::local_tempfile(lines = c("Datum;Q", ";m3/s", "13.01.2020;1,5", "14.01.2020;-999", "15.01.2020;2"))
  gauge <- read_table(path)
  weather <- data.frame(time = as.POSIXct("2020-01-13", "UTC") + 3600 * 0:71, rain = 0.5, air = 0:23)
  expect_error(join(gauge, weather, observed = "Q"), "zone", class = "residlens_error")
  table <- join(gauge, weather, observed = "Q", zone = "UTC", how = c(air = "max"))
  expect_equal(as.list(table)[c("Q", "rain", "air")], list(Q = c(1.5, NA, 2), rain = rep(12, 3), air = rep(23, 3)))
  expect_identical(in_python(table[2:3, ], "x.attrs['units']['Q']"), "m3/s")
  expect_match(in_python(table, "' '.join(x.attrs['notes'])"), "-999")
})

test_that("names and labels that look like code stay text", {
  skip_if_not_installed("ggplot2")
  withr::local_dir(withr::local_tempdir())
  hostile <- c("`); file.create('ran'); (` $x^$ <script>alert(1)</script>", "=1+1 {a} %s \\ \u00b0C")
  run <- stats::setNames(planted(), c("time", hostile, "simulated", "observed"))
  run$site <- hostile
  d <- quick_diagnosis(run)
  expect_true(all(hostile %in% names(d$contributions)))
  expect_setequal(as.character(d$rows$site), hostile)
  expect_no_match(readLines(report(d, "report.html"), warn = FALSE), "<script>alert", fixed = TRUE)
  expect_true(hostile[1] %in% ggplot2::ggplot_build(ggplot2::autoplot(d, "effects"))$layout$layout$against)
  expect_identical(list.files(), "report.html")
})

test_that("series are scored only if their times agree", {
  skip_if_not_installed("zoo")
  flow <- zoo::zoo(c(1, 2, 4, 8), as.Date("2020-01-01") + 0:3)
  expect_equal(scores(flow, flow + 1)[["bias"]], 1)
  expect_error(scores(flow, stats::lag(flow, -1, na.pad = FALSE)), "different times", class = "residlens_error")
  expect_error(scores(ts(1:4, start = 2000), ts(1:4, start = 2001)), "different times", class = "residlens_error")
  hourly <- function(shift) zoo::zoo(1:4, as.POSIXct("2020-01-01", "UTC") + 3600 * 1:4 + shift)
  expect_error(scores(hourly(0), hourly(1)), "different times", class = "residlens_error")
})

test_that("a Date that ends a period is taken whole", {
  run <- planted()
  days <- as.Date(c("2024-04-02", "2024-04-03"))
  runs <- glue_run(function(p, table) table$simulated, run, parameters = data.frame(k = 1), validation = days)
  within <- run[format(run$time, "%F") %in% format(days), ]
  expect_equal(runs$validation_scores$rmse, sqrt(mean((within$simulated - within$observed)^2)))
})

test_that("a diagnosis gives one table, a short summary, and a plot between two Dates", {
  d <- quick_diagnosis(planted())
  expect_identical(as.data.frame(d)$contribution_wind, d$contributions$wind)
  expect_output(print(summary(d)), "\n  method +grouped\n")
  drawn <- function(...) engine("r.calls.pixels", list(d, "series", c(4, 3)), list(...))
  expect_identical(drawn(start = as.Date("2024-04-02")), drawn(start = "2024-04-02"))
  clustering <- cluster(faithful)
  expect_identical(as.data.frame(clustering)$value, unname(clustering$labels))
})
