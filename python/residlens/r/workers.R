# R functions as GLUE's models and measures, and R in a forked worker. workers.py is the other half.

leave_parent <- function() {
  set.seed(NULL)
  # Quitting would close the parent's devices and connections, which this process shares.
  for (name in c("q", "quit")) {
    unlockBinding(name, baseenv())
    assign(name, function(...) stop("the model called quit()", call. = FALSE), baseenv())
  }
}

argument_names <- function(f) as.list(names(formals(args(f))))

# A model gets a named list. If that fails it gets a named vector, as airGR needs, and keeps whichever first works.
as_model <- function(f) {
  f <- from_session(f)
  forms <- list(as.list, unlist)
  function(parameters, table) {
    errors <- list()
    for (form in forms) {
      value <- tryCatch(f(form(parameters), table), error = identity)
      if (!inherits(value, "error")) {
        forms <<- list(form)
        return(model_output(value))
      }
      errors <- c(errors, list(value))
    }
    stop(both_reasons(errors), call. = FALSE)
  }
}

both_reasons <- function(errors) {
  reasons <- unique(vapply(errors, conditionMessage, ""))
  needs_list <- is.call(last <- conditionCall(errors[[length(errors)]])) && identical(last[[1]], as.name("$"))
  if (length(reasons) == 1 || needs_list) {
    return(reasons[1])
  }
  paste0(reasons[1], " (with the parameters as a named vector: ", reasons[2], ")")
}

# airGR's OutputsModel has the flow in Qsim, and its times in DatesR unless they were not asked for.
model_output <- function(value) {
  if (inherits(value, "OutputsModel") || (is.list(value) && "Qsim" %in% names(value))) {
    value <- unclass(value)
    if (is.null(value[["Qsim"]])) stop("The OutputsModel has no Qsim. Add it to Outputs_Sim.", call. = FALSE)
    timed_values(value[["DatesR"]], value[["Qsim"]])
  } else if (inherits(value, "zoo") && NCOL(value) == 1) {
    timed_values(if (is.object(zoo::index(value))) zoo::index(value), zoo::coredata(value))
  } else if (inherits(value, "units")) {
    data.frame(simulated = value)
  } else if (is.data.frame(value)) {
    structure(value, units = NULL) # Only a column's own unit counts: these are inherited from the model's table.
  } else {
    value
  }
}

timed_values <- function(time, values) {
  if (is.null(time)) as.double(values) else data.frame(time = time, simulated = as.double(values))
}

# A digest of a function's code, and of the user's functions and values that it refers to.
code_of <- function(f) {
  path <- tempfile()
  on.exit(unlink(path))
  bytes <- serialize(code_parts(f, list2env(list(seen = list()))), NULL, version = 2)
  writeBin(bytes[-(1:14)], path) # The header holds R's version.
  unname(tools::md5sum(path))
}

code_parts <- function(x, walk) {
  if (is.function(x) || is.environment(x)) {
    if (any(vapply(walk$seen, identical, TRUE, x))) {
      return("seen")
    }
    walk$seen <- c(walk$seen, list(x))
  }
  if (is.function(x)) {
    function_parts(x, walk)
  } else if (is.environment(x)) {
    if (identical(topenv(x), x)) environmentName(x) else code_parts(as.list.environment(x, TRUE, TRUE), walk)
  } else if (is.list(x)) {
    lapply(unclass(x), code_parts, walk)
  } else if (is.character(x) && length(x) == 1 && !is.na(x)) {
    text_parts(x)
  } else if (is.atomic(x)) {
    x
  } else {
    deparse(x)
  }
}

# A scratch path is new in each session. A file that is named may be the model's output, unless it is a program.
text_parts <- function(x) {
  is_program <- nchar(x, "bytes") < 1000 && utils::file_test("-f", x) && utils::file_test("-x", x)
  c(if (!startsWith(x, tempdir())) x, if (is_program) unname(tools::md5sum(x)))
}

function_parts <- function(f, walk) {
  text <- deparse(f, control = c("keepInteger", "keepNA", "niceNames", "digits17"))
  home <- environment(f)
  if (is.null(home) || isNamespace(home)) {
    return(c(text, if (!is.null(home)) getNamespaceVersion(home)))
  }
  used <- sort(codetools::findGlobals(f), method = "radix")
  found <- lapply(used, function(name) tryCatch(get(name, home), error = function(error) NULL))
  list(text, lapply(found, code_parts, walk))
}
