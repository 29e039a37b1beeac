# The engine's objects in R: a list of their readable fields, or for a process model a function, with a handle.
# The handle holds the live Python object, which does not survive saveRDS, and what is needed to make it again.

handle <- function(x) attr(x, "engine", exact = TRUE)

unpack_object <- function(node) {
  fields <- bridge()$unpack(node$fields)
  kept <- list(class = node$class, text = node$text, live = node$live, saved = node$saved)
  held <- list2env(kept, parent = emptyenv())
  if (node$role == "model") {
    return(process_model(held, fields))
  }
  if (node$role == "learner") held$fields <- fields
  structure(fields, engine = held, class = paste0("residlens_", c(node$class, node$role, "object")))
}

process_model <- function(held, fields) {
  held$fields <- fields
  model <- function(parameters, table) {
    if (length(parameters) && is.null(names(parameters))) fail("Give the parameters by name, as in c(b = 0.5).")
    engine(".__call__", list(model, as.list(parameters), table))
  }
  model <- structure(model, engine = held, class = c("residlens_model", "residlens_object", "function"))
  model
}

pack_object <- function(x) {
  if (inherits(x, "python.builtin.object")) {
    return(list(kind = "object", live = import_engine("residlens.r.results")$Held(x)))
  }
  held <- handle(x)
  if (is.environment(held)) {
    if (is.null(held$live) || reticulate::py_is_null_xptr(held$live)) {
      node <- list(class = held$class, saved = held$saved, fields = bridge()$pack(held$fields))
      held$live <- tryCatch(
        import_engine("residlens.r.results")$hold(node),
        python.builtin.ValueError = function(error) stop(reticulate::py_str(error))
      )
    }
    list(kind = "object", live = held$live)
  }
}

# The engine has no dates but times at midnight. What was made from R's dates gets dates back.
has_dates <- function(x) {
  if (is.data.frame(x)) {
    any(vapply(x, inherits, TRUE, "Date"))
  } else if (inherits(x, "zoo")) {
    inherits(zoo::index(x), c("Date", "yearmon", "yearqtr"))
  } else if (stats::is.ts(x)) {
    inherits(bridge()$ts_times(x), "Date")
  } else {
    isTRUE(handle(x)$dates)
  }
}

with_dates <- function(x) {
  if (is.data.frame(x)) {
    clocks <- attr(x, "unzoned")
    days <- Filter(function(name) all(as.double(x[[name]]) %% 86400 == 0, na.rm = TRUE), clocks)
    for (name in days) x[[name]] <- as.Date(x[[name]], tz = "UTC")
    attr(x, "unzoned") <- if (length(days) < length(clocks)) setdiff(clocks, days)
  } else if (is.list(x)) {
    if (!is.null(handle(x))) assign("dates", TRUE, handle(x))
    x[] <- lapply(x, with_dates)
  }
  x
}
