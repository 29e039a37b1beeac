# Any R value as a node of plain lists and vectors, and back. values.py is the other half.

# What the engine knows of a table travels with the data frame, in these attributes.
table_attributes <- c("units", "notes", "rules", "source", "time_from", "stated_zone", "envelope", "unzoned")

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
  time <- if (inherits(x, "zoo")) zoo::index(x) else seq_len(NROW(x))
  values <- if (inherits(x, "zoo")) zoo::coredata(x) else unclass(x)
  if (is.null(colnames(values))) {
    stop("The series has no column names. Name them, as in merge(observed = a, simulated = b, rain = c).")
  }
  data.frame(time = time, values, check.names = FALSE, row.names = NULL)
}

pack_frame <- function(x) {
  labels <- if (.row_names_info(x) > 0) pack_column(attr(x, "row.names"))
  known <- attributes(x)[intersect(table_attributes, names(attributes(x)))]
  columns <- unname(Map(pack_column, as.list(x), names(x)))
  list(kind = "frame", names = texts(names(x)), columns = columns, rows = nrow(x), labels = labels, attrs = pack(known))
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

# A function as Python calls it. An error or an interrupt comes back as a node: R must not jump over Python's frames.
answering <- function(f) {
  force(f)
  function(arguments) {
    tryCatch(
      {
        given <- unpack(arguments)
        value <- do.call(function(...) f(...), c(as.list(given$positional), given$named))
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
