# Any R value as a node of plain lists and vectors, and back. values.py is the other half.

# What the engine knows of a table travels with the data frame, in these attributes.
table_attributes <- c(
  "units", "notes", "rules", "source", "time_from", "stated_zone", "envelope", "unzoned", "meaning", "stamp", "period",
  "site_from", "shape", "profile", "held"
)

# The R package replaces these two, since only it holds Python's objects.
pack_object <- function(x) NULL
unpack_object <- function(node) NULL

pack <- function(x) {
  object <- pack_object(x)
  if (is.null(x) || !is.null(object)) {
    object
  } else if (is.function(x)) {
    list(kind = "function", call = answering(x), through = answering(function(name, ...) script_named(name)(x, ...)))
  } else if (inherits(x, c("zoo", "ts"))) {
    pack_frame(series_frame(x))
  } else if (is.data.frame(x) || (is.matrix(x) && !is.null(colnames(x)))) {
    pack_frame(if (is.matrix(x)) as.data.frame(x) else x)
  } else if (is.array(x) && !is.character(x)) {
    list(kind = "array", column = pack_column(as.vector(x)), shape = bare(dim(x)))
  } else if (is.atomic(x) || inherits(x, "POSIXlt")) {
    list(kind = "vector", column = pack_column(x), names = pack_names(x))
  } else if (is.list(x) && !is.object(x)) {
    list(kind = "list", items = lapply(unname(x), pack), names = pack_names(x))
  } else {
    list(kind = "model", description = pack(describe_model(x)))
  }
}

pack_names <- function(x) if (!is.null(names(x))) texts(names(x))

series_frame <- function(x) {
  time <- if (inherits(x, "zoo")) zoo::index(x) else ts_times(x)
  values <- if (inherits(x, "zoo")) zoo::coredata(x) else unclass(x)
  if (is.null(colnames(values))) {
    stop("The series has no column names. Name them, as in merge(observed = a, simulated = b, rain = c).")
  }
  data.frame(time = time, values, check.names = FALSE, row.names = NULL)
}

# Years, quarters, months, weeks or days of a calendar. Any other ts has only step numbers.
ts_times <- function(x) {
  start <- stats::tsp(x)[1]
  frequency <- stats::frequency(x)
  year <- floor(start + 1e-6)
  steps <- seq_len(NROW(x)) - 1
  if (frequency %in% c(2, 3, 4, 6, 12) || (frequency == 1 && year %in% 1000:3000)) {
    months <- round(12 * (start + steps / frequency))
    first <- as.POSIXlt(rep(as.Date("2000-01-01"), length(months)))
    first$mon <- as.integer(months - 12 * 2000)
    as.Date(first)
  } else if (round(frequency) %in% c(52, 365, 366) && year %in% 1:3000) {
    days <- if (frequency < 100) 7 else 1
    as.Date(sprintf("%04d-01-01", year)) + days * (round((start - year) * frequency) + steps)
  } else {
    seq_len(NROW(x))
  }
}

# An sf geometry becomes two columns: a point's coordinates, or the middle of any other shape's bounding box.
with_coordinates <- function(x) {
  columns <- as.list(x)
  for (name in names(Filter(function(column) inherits(column, "sfc"), columns))) {
    shapes <- columns[[name]]
    places <- vapply(unclass(shapes), function(shape) {
      points <- vertices(shape)
      if (length(points)) c(mean(range(points[, 1])), mean(range(points[, 2]))) else c(NA_real_, NA_real_)
    }, numeric(2))
    axes <- if (isTRUE(startsWith(as.character(unclass(attr(shapes, "crs"))$wkt), "GEOG"))) {
      c("longitude", "latitude")
    } else {
      c("x", "y")
    }
    # st_as_sf(remove = FALSE) leaves the coordinates in the table.
    found <- list(places[1, ], places[2, ])
    held <- match(axes, tolower(names(columns)))
    columns[[name]] <- NULL
    if (!isTRUE(all.equal(unname(as.list(x)[held]), found, check.attributes = FALSE))) {
      columns[if (all(is.na(held))) axes else paste(name, axes, sep = "_")] <- found
    }
  }
  columns
}

vertices <- function(shape) {
  shape <- unclass(shape)
  if (is.list(shape)) do.call(rbind, lapply(shape, vertices)) else if (is.matrix(shape)) shape else t(shape)
}

pack_frame <- function(x) {
  labels <- if (.row_names_info(x) > 0) pack_column(attr(x, "row.names"))
  known <- attributes(x)[intersect(table_attributes, names(attributes(x)))]
  rows <- nrow(x)
  x <- with_coordinates(x)
  measured <- lapply(Filter(function(column) inherits(column, "units"), x), unit_of)
  if (length(measured)) known$units <- utils::modifyList(as.list(known$units), measured)
  columns <- unname(Map(pack_column, x, names(x)))
  list(kind = "frame", names = texts(names(x)), columns = columns, rows = rows, labels = labels, attrs = pack(known))
}

# As in "kg m-2 s-1".
unit_of <- function(column) {
  unit <- attr(column, "units")
  powers <- c(table(unit$numerator), -table(as.character(unit$denominator)))
  paste0(names(powers), ifelse(powers == 1, "", powers), collapse = " ")
}

unpack <- function(node) {
  labels <- if (!is.null(node$names)) as.character(unlist(node$names))
  switch(node$kind,
    null = NULL,
    scalar = node$value,
    vector = structure(unpack_column(node$column), names = labels),
    array = array(unpack_column(node$column), as.integer(node$shape)),
    list = structure(lapply(node$items, unpack), names = labels),
    frame = unpack_frame(node, labels),
    unpack_object(node)
  )
}

unpack_frame <- function(node, names) {
  rows <- if (is.null(node$labels)) .set_row_names(as.integer(node$rows)) else unpack_column(node$labels)
  frame <- lapply(node$columns, unpack_column)
  attributes(frame) <- c(list(names = names, row.names = rows, class = "data.frame"), unpack(node$attrs))
  frame
}

# Called from these scripts, a generic would not find the methods that the user has defined.
from_session <- function(f) eval(quote(function(...) f(...)), list(f = f), globalenv())

# A function as Python calls it. An error or an interrupt comes back as a node: R must not jump over Python's frames.
answering <- function(f) {
  call <- from_session(f)
  function(arguments) {
    tryCatch(
      {
        given <- unpack(arguments)
        value <- do.call(call, c(as.list(given$positional), given$named))
        if (is.atomic(value) && length(value) > 1 && NCOL(value) == 1) value <- array(as.vector(value))
        pack(if (is.atomic(value) && length(value) == 1) as.vector(value) else value)
      },
      error = function(error) list(kind = "error", message = enc2utf8(conditionMessage(error))),
      interrupt = function(interrupt) list(kind = "interrupt")
    )
  }
}

function_from_code <- function(code) {
  found <- eval(parse(text = code, encoding = "UTF-8"), globalenv())
  if (!is.function(found)) stop("This R code gives a ", class(found)[1], ", not a function.")
  found
}

functions_in_file <- function(path) {
  defined <- new.env(parent = globalenv())
  source(path, local = defined, chdir = TRUE, encoding = "UTF-8")
  Filter(is.function, as.list(defined))
}

script_named <- function(name) get(name, environment(script_named))

pack_safely <- function(x) {
  tryCatch(pack(x), error = function(error) list(kind = "error", message = conditionMessage(error)))
}
