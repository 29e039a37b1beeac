# The Python engine: finding it, starting it, and calling it.

session <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  reticulate::py_require(python_requirements(), python_version = python_project()$`requires-python`)
}

# What pyproject.toml lists, as reticulate should install it. `asked` is what the session has already required.
python_requirements <- function(asked = reticulate::py_require()$packages, running = reticulate::py_available(),
                                system = Sys.info()[["sysname"]]) {
  name <- function(requirements) tolower(sub("[^[:alnum:]._-].*", "", requirements))
  needed <- unlist(python_project()$dependencies)
  # The same module without its GPU libraries. It has no build for macOS, where xgboost has none of those.
  if (system %in% c("Linux", "Windows") && !"xgboost" %in% name(asked)) {
    needed[name(needed) == "xgboost"] <- sub("xgboost", "xgboost-cpu", needed[name(needed) == "xgboost"])
  }
  # Once Python runs, reticulate adds nothing at all if one library is named again, as its own numpy would be.
  if (running) needed[!name(needed) %in% name(asked)] else needed
}

python_project <- function() RcppTOML::parseTOML(system.file("pyproject.toml", package = "residlens"))$project

# The conversions are the same R code that Python runs through rpy2.
bridge <- function() {
  if (is.null(session$bridge)) {
    scripts <- new.env(parent = baseenv())
    folder <- system.file("python", "residlens", "r", package = "residlens", mustWork = TRUE)
    for (path in list.files(folder, "[.]R$", full.names = TRUE)) sys.source(path, scripts)
    scripts$pack_object <- pack_object
    scripts$unpack_object <- unpack_object
    session$bridge <- scripts
  }
  session$bridge
}

calls <- function() {
  if (is.null(session$calls)) {
    start_python()
    check_version(import_engine("residlens")$`__version__`)
    module <- import_engine("residlens.r.calls")
    import_engine("residlens.r.session")$attach(bridge()$answering(bridge()$script_named))
    if (interactive()) reticulate::import("os")$environ$setdefault("RESIDLENS_PROGRESS", "1")
    session$calls <- module
  }
  session$calls
}

start_python <- function() {
  needed <- sub(">=", "", python_project()$`requires-python`, fixed = TRUE)
  config <- tryCatch(reticulate::py_config(), error = function(error) {
    fail(
      "Python could not be found, downloaded or started: ", trimws(conditionMessage(error)),
      "\nInstall Python ", needed, " or later, restart R, and before first use give its exact version, as in ",
      "reticulate::py_require(python_version = \"3.12.7\", action = \"set\"). ", own_python()
    )
  })
  if (numeric_version(as.character(config$version)) < needed) {
    fail(
      "residlens needs Python ", needed, " or later, but ", config$python, " is ", as.character(config$version),
      ". Restart R, run Sys.setenv(RETICULATE_PYTHON = \"managed\") and load residlens, so that reticulate installs ",
      "one. ", own_python()
    )
  }
}

own_python <- function() {
  paste("Or set RETICULATE_PYTHON to a Python that has:", paste(python_project()$dependencies, collapse = " "))
}

import_engine <- function(name) {
  tryCatch(
    reticulate::import_from_path(name, system.file("python", package = "residlens", mustWork = TRUE)),
    python.builtin.ImportError = function(error) fail(lacking(error))
  )
}

lacking <- function(error) {
  paste0(
    "The Python at ", reticulate::py_exe(), " lacks a library. ", strsplit(conditionMessage(error), "\n")[[1]][1],
    "\nUnset RETICULATE_PYTHON and restart R, so that reticulate installs what is needed, or install these there: ",
    paste(python_project()$dependencies, collapse = " ")
  )
}

check_version <- function(found) {
  ours <- as.character(utils::packageVersion("residlens"))
  if (found != ours) {
    fail("Python has already imported residlens ", found, ", but the R package is ", ours, ". ",
         "Restart R and use the R package first, or install the same version in both.")
  }
}

fail <- function(...) stop(errorCondition(paste0(...), class = "residlens_error"))

# Call the engine's function of that name. A name like ".predict" is a method of the first argument.
engine <- function(name, arguments = list(), options = list()) {
  if (sum(nzchar(names(options))) < length(options)) fail("Give each option by its name, as in seed = 1.")
  given <- c(arguments, options)
  packed <- lapply(list(unname(arguments), options), bridge()$pack_safely)
  for (node in packed) if (node$kind == "error") fail(node$message)
  answer <- tryCatch(
    calls()$call(name, packed[[1]], packed[[2]]),
    python.builtin.ModuleNotFoundError = function(error) fail(lacking(error))
  )
  for (text in answer$warnings) warning(warningCondition(text, class = "residlens_warning"))
  if (!is.null(answer$error)) fail(answer$error, extra_in_r(answer$error))
  value <- bridge()$unpack(answer$value)
  if (any(vapply(given, has_dates, TRUE))) with_dates(value) else value
}

# The engine names an optional library as pip would install it.
extra_in_r <- function(message) {
  asked <- regmatches(message, regexec("pip install '([^']+)'", message))[[1]][2]
  if (!is.na(asked)) {
    extra <- python_project()$`optional-dependencies`[[sub("^residlens\\[(.+)\\]$", "\\1", asked)]]
    paste0("\nIn R, run: reticulate::py_require(", deparse1(if (is.null(extra)) asked else unlist(extra)), ")")
  }
}
