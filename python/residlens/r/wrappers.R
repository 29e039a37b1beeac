# Models inside caret and tidymodels, described as models.R says. The wrapper predicts; its engine may have trees.

# The description of an engine that has trees.
tree_engine <- function(fit, trees = NULL) {
  has_trees <- inherits(fit, c("gbm", "ranger", "randomForest", "xgb.Booster", "lgb.Booster"))
  if (has_trees) or_null(describe_model(fit, trees))
}

# Add the engine's trees. `given` turns the wrapper's variables into what the engine is given.
with_engine <- function(described, engine, given = NULL) {
  described$trees <- engine$trees
  if (!is.null(engine) && !is.null(given)) {
    described$prepare <- function(rows) engine$prepare(as.data.frame(suppressWarnings(given(rows))))
  }
  described
}

describe_caret <- function(fit) {
  outcome <- if (fit$modelType == "Classification") first_class(as.character(fit$levels))
  variables <- caret_variables(fit)
  rows <- if (all(variables %in% names(fit$trainingData))) as.data.frame(fit$trainingData)[variables]
  types <- if (is.null(rows)) as.data.frame(fit$ptype) else rows
  # The columns that predict asks for without using them.
  unused <- setdiff(c(all.vars(fit$terms), fit$recipe$var_info$variable), variables)
  filled <- function(rows) {
    for (name in unused) rows[[name]] <- if (is.null(fit$trainingData[[name]])) 0 else fit$trainingData[[name]][1]
    rows
  }
  answer <- function(rows) {
    type <- if (is.null(outcome)) "raw" else "prob"
    found <- if (inherits(fit, "train.recipe")) {
      stats::predict(fit, filled(rows), type = type)
    } else {
      stats::predict(fit, filled(rows), type = type, na.action = stats::na.pass)
    }
    as.double(if (type == "prob") found[[1]] else found)
  }
  described <- list(
    name = paste("caret", fit$method), variables = as.list(variables), reference = rows, outcome = outcome,
    predict = row_by_row(answer, types), levels = levels_in(types), transformed = transformed_in(fit$terms),
    spans = spans_of(rows)
  )
  bounds <- fit$control$predictionBounds
  trimmed <- if (is.logical(bounds)) any(bounds, na.rm = TRUE) else !all(is.na(bounds))
  engine <- if (!trimmed) tree_engine(fit$finalModel, if (fit$method == "gbm") fit$bestTune$n.trees)
  if (inherits(fit, "train.recipe")) {
    return(with_engine(described, engine, function(rows) recipes::bake(fit$recipe, filled(as_trained(rows, types)))))
  }
  if (!is.null(engine)) described$design <- caret_design(fit, variables, engine$levels)
  with_engine(described, engine)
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

tidy_answer <- function(fit, outcome) {
  type <- if (is.null(outcome)) "numeric" else "prob"
  function(rows) as.double(with_one_hot(stats::predict(fit, rows, type = type))[[1]])
}

# model.matrix looks for parsnip's contrasts among the attached packages, and a model read from a file attaches none.
with_one_hot <- function(code) {
  if (!exists("contr_one_hot", globalenv())) {
    attach(list(contr_one_hot = hardhat::contr_one_hot), name = "residlens_contrasts")
    on.exit(detach("residlens_contrasts"))
  }
  code
}

describe_parsnip <- function(fit) {
  engine <- tree_engine(fit$fit)
  own <- if (is.null(engine)) or_null(describe_model(fit$fit)) else engine
  terms <- fit$preproc$terms
  used <- if (!is.null(terms)) used_by(NULL, terms) else own
  variables <- Find(length, list(fit$preproc$x_var, fit$preproc$x_names, unlist(used$variables)))
  levels <- c(fit$preproc$xlevels, own$levels)
  levels <- levels[intersect(names(levels), variables)]
  types <- factors_of(levels, c(own$ordered, names(which(attr(terms, "dataClasses") == "ordered"))))
  outcome <- first_class(fit$lvl)
  described <- list(
    name = paste("parsnip", fit$spec$engine), variables = as.list(variables), optional = as.list(used$optional),
    outcome = outcome, levels = levels, predict = row_by_row(tidy_answer(fit, outcome), types),
    transformed = transformed_in(terms), reference = if (is.null(terms)) own$reference
  )
  with_engine(described, engine, function(rows) engine_rows(fit, as_trained(rows, types)))
}

engine_rows <- function(fit, rows) {
  given <- with_one_hot(parsnip::prepare_data(fit, rows))
  as.data.frame(if (isS4(given)) as.matrix(given) else given)
}

describe_workflow <- function(fit) {
  if (!workflows::is_trained_workflow(fit)) stop("This workflow is not trained. Fit it first.")
  mold <- workflows::extract_mold(fit)
  inner <- workflows::extract_fit_parsnip(fit)
  types <- as.data.frame(mold$blueprint$ptypes$predictors)
  # The columns that predict asks for without using them, such as an id.
  unused <- unlist(lapply(unname(mold$blueprint$extra_role_ptypes), as.list), recursive = FALSE)
  filled <- function(rows) {
    for (name in setdiff(names(unused), names(rows))) rows[[name]] <- unused[[name]][rep(NA_integer_, nrow(rows))]
    rows
  }
  outcome <- first_class(inner$lvl)
  described <- list(
    name = paste("workflow", inner$spec$engine), variables = as.list(names(types)), outcome = outcome,
    predict = row_by_row(function(rows) tidy_answer(fit, outcome)(filled(rows)), types),
    levels = levels_in(types), transformed = transformed_in(mold$blueprint$terms$predictors)
  )
  forged <- function(rows) hardhat::forge(filled(as_trained(rows, types)), mold$blueprint)$predictors
  # A recipe keeps the rows that it was written for, which need not be those of the fit.
  for (rows in list(mold$predictors, fit$pre$actions$recipe$recipe$template)) {
    rows <- or_null(as.data.frame(rows)[names(types)])
    if (isTRUE(or_null(all.equal(forged(rows), mold$predictors)))) described$reference <- rows
  }
  engine <- tree_engine(inner$fit)
  if (!is.null(engine)) described$training <- or_null(engine$prepare(engine_rows(inner, mold$predictors)))
  with_engine(described, engine, function(rows) engine_rows(inner, forged(rows)))
}
