# One column as plain vectors, with a kind, levels and a zone. columns.py is the other half.
# reticulate and rpy2 both change missing values, dates and zones silently, so neither is given a classed vector.

# A vector with a dimension arrives in Python as an array, whatever its length.
bare <- function(x) {
  attributes(x) <- list(dim = length(x))
  x
}

texts <- function(x) {
  x <- as.character(x)
  if (!all(valid <- validEnc(x))) {
    stop("The text ", encodeString(x[!valid][1], quote = "'"), " is not in the session's encoding. ",
         "Read its file with read_table(), or give read.csv() a fileEncoding.")
  }
  as.list(enc2utf8(x))
}

pack_column <- function(x, name = "a vector") {
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (inherits(x, c("yearmon", "yearqtr"))) x <- zoo::as.Date(x)
  if (NCOL(x) > 1 || !typeof(x) %in% c("logical", "integer", "double", "character")) {
    stop(sprintf("'%s' is a %s, not one number, label or time for each row. Leave it out.", name, class(x)[1]))
  }
  if (is.factor(x)) {
    list(kind = "factor", values = bare(x), levels = texts(levels(x)), blank = bare(which(is.na(levels(x)))),
         ordered = is.ordered(x))
  } else if (is.character(x)) {
    pack_text(x)
  } else if (inherits(x, "POSIXct")) {
    c(list(kind = "time", values = bare(x)), zone_of(x))
  } else if (inherits(x, "difftime")) {
    list(kind = "duration", values = bare(as.double(x, units = "secs")))
  } else {
    kind <- if (inherits(x, "Date")) "date" else if (inherits(x, "integer64")) "integer64" else typeof(x)
    list(kind = kind, values = bare(if (is.logical(x)) as.integer(x) else x))
  }
}

# Labels repeat, so those of the first rows usually cover the column, which saves hashing all of it twice.
pack_text <- function(x) {
  x <- as.character(x)
  levels <- unique(x[seq_len(min(length(x), 5000))])
  codes <- match(x, levels)
  if (anyNA(codes)) {
    levels <- unique(x)
    codes <- match(x, levels)
  }
  list(kind = "text", values = bare(codes), levels = texts(levels), blank = bare(which(is.na(levels))))
}

# The offsets in January and July settle a zone such as "UTC+5", which R takes to lie west of Greenwich.
zone_of <- function(x) {
  zone <- c(attr(x, "tzone"), "")[1]
  offsets <- format(.POSIXct(c(1673740800, 1689379200), zone), "%z")
  if (!nzchar(zone)) zone <- Sys.getenv("TZ")
  if (!nzchar(zone)) zone <- suppressWarnings(Sys.timezone())
  list(zone = if (is.na(zone)) "" else zone, offsets = texts(offsets))
}

unpack_column <- function(column) {
  levels <- as.character(unlist(column$levels))
  x <- column$values
  if (column$kind == "text") {
    return(levels[x])
  }
  if (column$kind == "logical") {
    return(as.logical(x))
  }
  attributes(x) <- switch(column$kind,
    factor = list(levels = levels, class = c(if (column$ordered) "ordered", "factor")),
    time = list(class = c("POSIXct", "POSIXt"), tzone = column$zone),
    date = list(class = "Date"),
    duration = list(class = "difftime", units = "secs"),
    integer64 = if (requireNamespace("bit64", quietly = TRUE)) list(class = "integer64") else
      stop("A column holds integers beyond 2^53. Install the bit64 package to read them.")
  )
  x
}
