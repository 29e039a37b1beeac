# A fitted model as plain vectors, for models.py. What cannot be written so is left to the model's own predict().

reference_rows <- 500

read_model <- function(path, trees = NULL) {
  fit <- tryCatch(suppressWarnings(readRDS(path)), error = function(error) {
    stop(sprintf("'%s' is damaged, or is no .rds file. Write the model with saveRDS().", path))
  })
  describe_model(fit, trees)
}

describe_model <- function(fit, trees = NULL) {
  if (inherits(fit, "gbm")) {
    return(describe_gbm(fit, trees))
  }
  if (!is.null(trees)) stop("trees= applies only to a model of the gbm package. Leave it out.")
  if (inherits(fit, "train")) {
    return(describe_caret(fit))
  }
  terms <- if (is.object(fit)) tryCatch(stats::terms(fit), error = function(error) NULL)
  if (!inherits(terms, "terms") || inherits(fit, "formula")) {
    stop("A ", class(fit)[1], " is neither data nor a model that residlens knows. ",
         "Give a gbm or caret model, or a function that predicts from a data frame.")
  }
  variables <- all.vars(with_pi(attr(stats::delete.response(terms), "variables")))
  type <- if (!inherits(fit, c("rpart", "nnet"))) list(type = "response") # These two have no such type, and no link.
  predict <- function(rows) {
    found <- do.call(function(...) stats::predict(fit, relevelled(rows, known_levels(fit)), ...), as.list(type))
    if (!is.numeric(found) || length(found) != nrow(rows)) {
      stop("This ", class(fit)[1], " does not predict one number for each row. Pass a function that does.")
    }
    as.double(found)
  }
  list(name = class(fit)[1], variables = as.list(variables), predict = predict, transformed = transformed_in(terms))
}

known_levels <- function(fit) if (is.null(fit$xlevels)) attr(fit, "xlevels") else fit$xlevels

describe_gbm <- function(fit, trees) {
  if (is.null(trees)) trees <- usual_trees(fit)
  if (trees > fit$n.trees) stop("trees= is ", trees, ", but the model has only ", fit$n.trees, ".")
  terms <- gbm_terms(fit)
  formula <- fit$Terms
  fit$var.names <- names(terms)
  fit$Terms <- NULL # predict.gbm then takes the columns as they are given.
  predict <- function(rows) {
    loadNamespace("gbm")
    columns <- list2DF(lapply(terms, function(term) drop(eval(term, rows, environment(formula)))))
    stats::predict(fit, relevelled(columns, gbm_levels(fit)), n.trees = trees, type = "response")
  }
  list(
    name = "gbm", variables = as.list(unique(unlist(lapply(terms, all.vars)))), predict = predict,
    gbm = gbm_vectors(fit, trees), design = gbm_design(fit, terms), transformed = transformed_in(formula),
    # gbm keeps the deciles of each numeric column.
    spans = spans_of(stats::setNames(fit$var.levels, vapply(terms, deparse1, "")))
  )
}

spans_of <- function(columns) {
  lapply(Filter(function(x) is.numeric(x) && any(is.finite(x)), as.list(columns)), range, finite = TRUE)
}

# The expression for each of the trees' columns. gbm reads a * b as a and b. A term such as scale(a) keeps the centre
# that it was trained with, where predict.gbm would take that of the new rows.
gbm_terms <- function(fit) {
  if (is.null(fit$Terms)) {
    return(stats::setNames(lapply(fit$var.names, as.name), fit$var.names))
  }
  listed <- function(terms, part) as.list(attr(terms, part))[-1]
  labels <- function(terms) vapply(listed(terms, "variables"), deparse1, "", backtick = TRUE)
  used <- labels(stats::terms(stats::reformulate(fit$var.names)))
  stats::setNames(lapply(listed(fit$Terms, "predvars")[match(used, labels(fit$Terms))], with_pi), used)
}

# As many as predict.gbm takes when it is not told.
usual_trees <- function(fit) {
  errors <- if (isTRUE(fit$train.fraction < 1)) fit$valid.error else fit$cv.error
  if (is.null(errors)) fit$n.trees else which.min(errors)
}

gbm_levels <- function(fit) Filter(is.character, stats::setNames(fit$var.levels, fit$var.names))

gbm_vectors <- function(fit, trees) {
  kept <- fit$trees[seq_len(trees)]
  joined <- lapply(1:8, function(part) array(as.double(unlist(lapply(kept, `[[`, part)))))
  list(
    sizes = array(lengths(lapply(kept, `[[`, 1))), parts = joined, c_splits = lapply(fit$c.splits, array),
    var_type = array(fit$var.type), var_names = as.list(fit$var.names), init_f = fit$initF[[1]],
    var_levels = lapply(unname(fit$var.levels), function(levels) if (is.character(levels)) as.list(levels) else 0),
    distribution = fit$distribution$name
  )
}

# Factors take the levels that the model knows, by label. Any other label becomes missing.
relevelled <- function(rows, levels, ordered = character()) {
  for (name in intersect(names(levels), names(rows))) {
    known <- levels[[name]]
    labels <- as.character(rows[[name]])
    # R writes 100000 as 1e+05 and True as TRUE, where Python and files do not.
    ours <- ifelse(grepl("^-?[0-9.]+e[+][0-9]+$", known), sprintf("%.0f", suppressWarnings(as.double(known))), known)
    ours <- sub("^FALSE$", "False", sub("^TRUE$", "True", ours))
    rows[[name]] <- factor(c(known, known)[match(labels, c(known, ours))], known, ordered = name %in% ordered)
  }
  rows
}

describe_caret <- function(fit) {
  classes <- if (fit$modelType == "Classification") as.character(fit$levels)
  if (length(classes) > 2) {
    stop("The model has ", length(classes), " classes. Pass a function that gives the probability of one of them.")
  }
  variables <- caret_variables(fit)
  rows <- if (all(variables %in% names(fit$trainingData))) as.data.frame(fit$trainingData)[variables]
  spans <- spans_of(rows)
  if (NROW(rows) > reference_rows) rows <- rows[round(seq(1, nrow(rows), length.out = reference_rows)), , drop = FALSE]
  types <- if (is.null(rows)) as.data.frame(fit$ptype) else rows
  described <- list(
    name = paste("caret", fit$method), variables = as.list(variables), reference = rows, outcome = classes[1],
    predict = caret_predictor(fit, types), transformed = transformed_in(fit$terms), spans = spans
  )
  bounds <- fit$control$predictionBounds
  trimmed <- if (is.logical(bounds)) any(bounds, na.rm = TRUE) else !all(is.na(bounds))
  if (inherits(fit$finalModel, "gbm") && !trimmed && !inherits(fit, "train.recipe")) {
    described$gbm <- gbm_vectors(fit$finalModel, fit$finalModel$tuneValue$n.trees)
    described$design <- caret_design(fit, variables)
  }
  described
}

caret_variables <- function(fit) {
  if (inherits(fit, "train.formula")) {
    labels <- attr(fit$terms, "term.labels")
    return(unique(unlist(lapply(labels, function(label) all.vars(str2lang(label))))))
  }
  if (inherits(fit, "train.recipe")) {
    return(fit$recipe$var_info$variable[fit$recipe$var_info$role == "predictor"])
  }
  Find(length, list(setdiff(names(fit$trainingData), ".outcome"), colnames(fit$ptype), fit$finalModel$xNames))
}

# predict.train drops or refuses rows with a missing value. Here each row gets its own answer, or NA.
caret_predictor <- function(fit, types) {
  levels <- lapply(Filter(is.factor, types), levels)
  ordered <- names(Filter(is.ordered, types))
  unused <- setdiff(all.vars(fit$terms), caret_variables(fit))
  answer <- function(rows) {
    type <- if (fit$modelType == "Classification") "prob" else "raw"
    found <- caret::predict.train(fit, rows, type = type, na.action = stats::na.pass)
    as.double(if (type == "prob") found[[1]] else found)
  }
  function(rows) {
    rows <- relevelled(rows, levels, ordered)
    complete <- stats::complete.cases(rows)
    for (name in unused) rows[[name]] <- c(fit$trainingData[[name]][1], 0)[1]
    found <- if (!all(complete)) tryCatch(answer(rows), error = function(error) NULL)
    if (length(found) != nrow(rows)) {
      found <- rep(NA_real_, nrow(rows))
      if (any(complete)) found[complete] <- answer(rows[complete, , drop = FALSE])
    }
    found
  }
}
