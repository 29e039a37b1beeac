# A fitted model as plain vectors, for models.py. trees.R and wrappers.R describe the kinds that have more to offer.
#
# Every description has `name`, `variables` and `predict`, which calls the model as its users do. It may have
# `reference` (training rows), `levels`, `outcome`, `optional`, `transformed` and `spans`. A tree model adds `trees`,
# and how their columns follow from the variables: as an R function `prepare`, and if possible as plain `design`.

# readRDS does not load the package that holds a model's predict method.
packages_by_class <- c(
  train = "caret", workflow = "workflows", model_fit = "parsnip", gbm = "gbm", ranger = "ranger",
  randomForest = "randomForest", xgb.Booster = "xgboost", lgb.Booster = "lightgbm", cubist = "Cubist", gam = "mgcv",
  rpart = "rpart", nnet = "nnet", svm = "e1071", earth = "earth", lme = "nlme", gls = "nlme", rlm = "MASS"
)

read_model <- function(path, trees = NULL) {
  fit <- tryCatch(suppressWarnings(readRDS(path)), error = function(error) {
    stop(sprintf("'%s' is damaged, or is no .rds file. Write the model with saveRDS().", path))
  })
  describe_model(fit, trees)
}

describe_model <- function(fit, trees = NULL) {
  kind <- c(intersect(class(fit), names(packages_by_class)), "")[1]
  if (nzchar(kind) && !requireNamespace(packages_by_class[[kind]], quietly = TRUE) && kind != "gbm") {
    stop(sprintf("This model needs its package. Run install.packages('%s').", packages_by_class[[kind]]))
  }
  if (!is.null(trees) && kind != "gbm") stop("trees= applies only to a model of the gbm package. Leave it out.")
  switch(kind,
    gbm = describe_gbm(fit, trees),
    ranger = describe_ranger(fit),
    randomForest = describe_random_forest(fit),
    xgb.Booster = describe_xgboost(fit),
    lgb.Booster = describe_lightgbm(fit),
    train = describe_caret(fit),
    workflow = describe_workflow(fit),
    model_fit = describe_parsnip(fit),
    describe_any(fit)
  )
}

describe_any <- function(fit) {
  generic <- predict_for(fit)
  terms <- tryCatch(stats::terms(fit, fixed.only = FALSE), error = function(error) NULL)
  if (!inherits(terms, "terms")) terms <- NULL
  used <- used_by(fit, terms)
  classes <- attr(fit, "ylevels") # rpart's
  outcome <- if (length(classes)) first_class(classes) else second_class(fit)
  # Most models with a link take type = "response". Those that refuse the word have none.
  answer <- function(rows) {
    if (length(classes)) {
      return(as.double(generic(fit, rows, type = "prob")[, 1]))
    }
    found <- tryCatch(generic(fit, rows, type = "response"), error = function(error) generic(fit, rows))
    one_number_each(found, class(fit)[1])
  }
  reference <- training_rows(fit, terms, used, answer)
  if (!is.null(reference)) used <- list(variables = names(reference), optional = NULL)
  levels <- if (is.null(part_of(fit, "xlevels"))) attr(fit, "xlevels") else fit$xlevels
  types <- if (is.null(reference) && is.data.frame(part_of(fit, "model"))) fit$model else reference
  list(
    name = class(fit)[1], variables = as.list(used$variables), optional = as.list(used$optional), levels = levels,
    reference = reference, outcome = outcome, transformed = transformed_in(terms),
    predict = row_by_row(answer, c(as.list(types), factors_of(levels[setdiff(names(levels), names(types))])))
  )
}

# Of a factor with two levels, glm, gam and nnet give the probability of the second.
second_class <- function(fit) {
  classes <- if (inherits(fit, "glm")) levels(fit$model[[1]]) else if (inherits(fit, "nnet")) fit$lev
  if (length(classes) == 2) classes[2]
}

part_of <- function(fit, name) if (is.list(fit) && !isS4(fit)) fit[[name]]

predict_for <- function(fit) {
  if (isS4(fit) && !is.null(methods::getGeneric("predict"))) {
    return(methods::getGeneric("predict"))
  }
  has_method <- function(kind) !is.null(utils::getS3method("predict", kind, TRUE, globalenv()))
  if (!is.object(fit) || !any(vapply(class(fit), has_method, TRUE))) {
    stop("A ", class(fit)[1], " is neither data nor a model with a predict method. ",
         "Load the model's package, or give a function that predicts from a data frame.")
  }
  function(...) do.call(stats::predict, list(...), envir = globalenv())
}

one_number_each <- function(found, name) {
  if (is.data.frame(found) && ncol(found) == 1) found <- found[[1]]
  if (!is.numeric(found) || NCOL(found) > 1) {
    stop("This ", name, " does not predict one number for each row. Pass a function that does.")
  }
  as.double(found)
}

# The names that a model looks for in new rows, or none if it does not say. R looks beyond the rows too, so a name
# inside a term that the formula's environment holds, as k in poly(wind, k), is optional.
used_by <- function(fit, terms) {
  if (inherits(fit, c("cubist", "nls"))) {
    return(list(variables = if (inherits(fit, "nls")) names(fit$dataClasses) else fit$vars$all))
  }
  if (is.null(terms)) {
    return(list(variables = colnames(part_of(fit, "SV")))) # An svm's support vectors have the names.
  }
  # mgcv predicts without its offset argument.
  offset <- if (is.null(part_of(fit, "pred.formula"))) part_of(fit, "call")$offset
  parts <- c(as.list(attr(stats::delete.response(terms), "variables"))[-1], offset, part_of(fit, "call")$random)
  names <- unique(unlist(lapply(lapply(parts, with_pi), all.vars)))
  is_setting <- function(name) {
    value <- get0(name, if (is.null(environment(terms))) baseenv() else environment(terms))
    !is.null(value) && !is.function(value) && NROW(value) < 20
  }
  optional <- Filter(is_setting, setdiff(names, c(vapply(Filter(is.name, parts), as.character, ""), "T", "F")))
  list(variables = setdiff(names, optional), optional = optional)
}

# The rows that a model keeps, or that its call names. They count only if they give its fitted values.
training_rows <- function(fit, terms, used, answer) {
  sources <- list(
    function() if (is.name(fit$call$data)) eval(fit$call$data, environment(terms)),
    function() fit$data,
    function() fit$model,
    function() list2DF(mget(used$variables, fit$m$getEnv()))
  )
  for (source in sources) {
    rows <- or_null({
      rows <- as.data.frame(source())
      rows <- rows[c(used$variables, intersect(used$optional, names(rows)))]
      fitted <- stats::na.omit(if (is.null(or_null(stats::fitted(fit)))) stats::predict(fit) else stats::fitted(fit))
      if (is.matrix(fitted)) fitted <- fitted[, 1]
      kept <- if (is.data.frame(fit$model)) rownames(fit$model) else names(fitted)
      if (length(fitted) < nrow(rows)) rows <- rows[kept, , drop = FALSE]
      plain <- all(vapply(rows, function(x) is.atomic(x) && NCOL(x) == 1, TRUE))
      if (length(rows) && nrow(rows) && plain && isTRUE(all.equal(answer(rows), as.double(fitted)))) rows
    })
    if (!is.null(rows)) {
      return(rows)
    }
  }
}

or_null <- function(code) tryCatch(suppressWarnings(code), error = function(error) NULL)

# Many predict methods drop or refuse rows with a missing value. Here each row gets its own answer, or NA.
row_by_row <- function(answer, types = NULL) {
  force(answer)
  function(rows) {
    state <- globalenv()$.Random.seed # Some methods draw a seed.
    on.exit(restore_random(state))
    rows <- as_trained(rows, types)
    complete <- stats::complete.cases(rows)
    found <- if (!all(complete)) or_null(answer(rows))
    if (length(found) != nrow(rows)) {
      found <- rep(NA_real_, nrow(rows))
      given <- if (any(complete)) suppressWarnings(answer(rows[complete, , drop = FALSE]))
      if (length(given) != sum(complete)) stop("The model does not predict one number for each row.")
      found[complete] <- given
    }
    found
  }
}

# RNGkind() makes R read the state now. Otherwise reticulate would write the old one over it on its way out.
restore_random <- function(state) {
  if (is.null(state)) {
    suppressWarnings(rm(".Random.seed", envir = globalenv()))
  } else {
    list2env(list(.Random.seed = state), globalenv())
  }
  RNGkind()
}

levels_in <- function(types) lapply(Filter(is.factor, as.list(types)), levels)

factors_of <- function(levels, ordered = NULL) {
  Map(function(known, name) factor(NULL, known, ordered = name %in% ordered), levels, names(levels))
}

# Rows with the factors and dates of the training columns `types`.
as_trained <- function(rows, types) {
  for (name in intersect(names(types), names(rows))) {
    if (inherits(types[[name]], "Date") && !is.numeric(rows[[name]])) rows[[name]] <- as.Date(format(rows[[name]]))
    if (inherits(types[[name]], "POSIXct") && !is.numeric(rows[[name]])) rows[[name]] <- as.POSIXct(rows[[name]])
  }
  relevelled(rows, levels_in(types), names(Filter(is.ordered, as.list(types))))
}

# Factors take the levels that the model knows, by label. Any other label becomes missing.
relevelled <- function(rows, levels, ordered = character()) {
  for (name in intersect(names(levels), names(rows))) {
    known <- levels[[name]]
    labels <- as.character(rows[[name]])
    # R writes 100000 as 1e+05 and True as TRUE, where Python and files do not.
    ours <- ifelse(grepl("^-?[0-9.]+e[+][0-9]+$", known), sprintf("%.0f", suppressWarnings(as.double(known))), known)
    ours <- sub("^FALSE$", "False", sub("^TRUE$", "True", ours))
    found <- c(known, known)[match(labels, c(known, ours))]
    if (is.numeric(rows[[name]])) { # A file's month 01 is read as the number 1.
      numbers <- suppressWarnings(as.double(known))
      by_value <- known[match(rows[[name]], numbers, incomparables = c(NA, numbers[duplicated(numbers)]))]
      found <- ifelse(is.na(found), by_value, found)
    }
    rows[[name]] <- factor(found, known, ordered = name %in% ordered)
  }
  rows
}

spans_of <- function(columns) {
  lapply(Filter(function(x) is.numeric(x) && any(is.finite(x)), as.list(columns)), range, finite = TRUE)
}
