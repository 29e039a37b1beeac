# The trees of gbm, ranger, randomForest, xgboost and lightgbm as plain vectors, described as models.R says.

describe_gbm <- function(fit, trees) {
  if (is.null(trees)) trees <- usual_trees(fit)
  if (trees > fit$n.trees) stop("trees= is ", trees, ", but the model has only ", fit$n.trees, ".")
  terms <- gbm_terms(fit)
  formula <- fit$Terms
  fit$var.names <- names(terms)
  fit$Terms <- NULL # predict.gbm then takes the columns as they are given.
  columns <- function(rows) {
    found <- suppressWarnings(lapply(terms, function(term) drop(eval(term, rows, environment(formula)))))
    relevelled(list2DF(found), gbm_levels(fit))
  }
  predict <- function(rows) {
    loadNamespace("gbm")
    stats::predict(fit, columns(rows), n.trees = trees, type = "response")
  }
  list(
    name = "gbm", variables = as.list(unique(unlist(lapply(terms, all.vars)))), predict = predict,
    levels = gbm_levels(fit), trees = gbm_vectors(fit, trees), design = gbm_design(fit, terms),
    # To gbm, NaN is not missing. It is not below any split.
    prepare = function(rows) list2DF(lapply(coded(columns(rows)), function(x) replace(x, is.nan(x), Inf))),
    transformed = transformed_in(formula),
    # gbm keeps the deciles of each numeric column.
    spans = spans_of(stats::setNames(fit$var.levels, vapply(terms, deparse1, "")))
  )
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
    library = "gbm",
    sizes = array(lengths(lapply(kept, `[[`, 1))), parts = joined, c_splits = lapply(fit$c.splits, array),
    var_type = array(fit$var.type), var_names = as.list(fit$var.names), init_f = fit$initF[[1]],
    var_levels = lapply(unname(fit$var.levels), function(levels) if (is.character(levels)) as.list(levels) else 0),
    distribution = fit$distribution$name
  )
}

# Numbers, with a factor's codes counted from 0, or from 1 in the columns `from_one`.
coded <- function(rows, from_one = NULL) {
  if (length(text <- names(Filter(is.character, rows)))) {
    stop("'", text[1], "' holds text, but the model keeps no labels for it. Train it on a factor, and give that.")
  }
  list2DF(Map(function(x, name) as.double(x) - (is.factor(x) && !name %in% from_one), rows, names(rows)))
}

# A model whose trees take its variables as they stand.
describe_plain <- function(name, variables, answer, trees, levels = NULL, ordered = NULL, outcome = NULL) {
  unlabelled <- if (trees$library == "forest") setdiff(variables, names(levels))
  # These packages would number unknown text by the labels that happen to come with it.
  checked <- function(rows) {
    coded(rows)
    answer(rows)
  }
  list(
    name = name, variables = as.list(variables), predict = row_by_row(checked, factors_of(levels, ordered)),
    outcome = outcome, levels = levels, ordered = ordered, trees = trees,
    prepare = function(rows) coded(relevelled(rows[variables], levels), unlabelled),
    design = whole_design(lapply(variables, function(one) plain_column(one, as.name(one), levels[[one]])))
  )
}

# Of two classes, the first.
first_class <- function(classes) {
  if (length(classes) > 2) {
    stop("The model has ", length(classes), " classes. Pass a function that gives the probability of one of them.")
  }
  if (length(classes)) as.character(classes[1])
}

forest_vectors <- function(nodes, sizes, variables, levels, unordered, takes_gaps) {
  list(
    library = "forest", nodes = lapply(Filter(length, nodes), array), sizes = array(sizes), names = as.list(variables),
    levels = lapply(variables, function(name) as.list(levels[[name]])), unordered = array(unordered),
    takes_gaps = takes_gaps
  )
}

describe_ranger <- function(fit) {
  forest <- fit$forest
  if (is.null(forest)) stop("This ranger model has no trees. Fit it with write.forest = TRUE.")
  kind <- c(Regression = "mean", Classification = "vote", `Probability estimation` = "chance")[fit$treetype]
  if (is.na(kind)) stop("This ranger model gives a curve for each row. Pass a function that gives one number.")
  # Of the classes 0 and 1, the one that is asked about is 1.
  classes <- if (kind != "mean") sort(forest$class.values, decreasing = is.null(forest$levels))
  outcome <- first_class(if (is.null(forest$levels)) classes else forest$levels[classes])
  first <- classes[1]
  place <- function(found) if (outcome %in% colnames(found)) outcome else match(first, forest$class.values)
  answer <- function(rows) {
    found <- stats::predict(fit, rows, predict.all = kind == "vote", verbose = FALSE)$predictions
    switch(kind, mean = found, vote = rowMeans(found == first), chance = found[, place(found)])
  }
  flat <- function(parts) unlist(parts, use.names = FALSE)
  sizes <- lengths(forest$split.values)
  child <- function(side) flat(lapply(forest$child.nodeIDs, `[[`, side))
  nodes <- list(left = child(1), right = child(2), column = flat(forest$split.varIDs))
  nodes$split <- flat(forest$split.values)
  # A third list of children, where there is one, is for missing values.
  for_gaps <- flat(Map(function(tree, size) c(flat(tree[3]), numeric(size))[1:size], forest$child.nodeIDs, sizes))
  nodes$missing_left <- for_gaps != nodes$right
  leaf <- nodes$left == 0
  nodes$left[leaf] <- -1
  nodes$value <- if (kind == "vote") as.double(nodes$split == first) else nodes$split
  if (kind == "chance") {
    shares <- matrix(flat(forest$terminal.class.counts), length(forest$class.values))
    nodes$value[leaf] <- shares[match(first, forest$class.values), ]
  }
  nodes$cover <- flat(forest$num.samples.nodes)
  variables <- forest$independent.variable.names
  levels <- Filter(length, forest$covariate.levels)
  unordered <- !forest$is.ordered & variables %in% names(levels)
  on_sets <- unordered[nodes$column + 1]
  nodes$missing_left[on_sets] <- nodes$split[on_sets] %% 2 == 0 # There, a missing level goes with the first.
  trees <- forest_vectors(nodes, sizes, variables, levels, unordered, takes_gaps = TRUE)
  describe_plain("ranger", variables, answer, trees, levels, outcome = outcome)
}

describe_random_forest <- function(fit) {
  forest <- fit$forest
  if (is.null(forest)) stop("This randomForest has no trees. Fit it with a response, and keep.forest = TRUE.")
  outcome <- first_class(fit$classes)
  answer <- function(rows) {
    if (is.null(outcome)) stats::predict(fit, rows) else stats::predict(fit, rows, type = "prob")[, 1]
  }
  variables <- rownames(fit$importance)
  levels <- Filter(is.character, stats::setNames(forest$xlevels, variables))
  ordered <- intersect(variables[forest$ncat == 1], names(levels))
  kept <- row(forest$nodestatus) <= forest$ndbigtree[col(forest$nodestatus)]
  child <- function(side) {
    (if (is.null(outcome)) forest[[c("leftDaughter", "rightDaughter")[side]]] else forest$treemap[, side, ])[kept] - 1
  }
  column <- pmax(forest$bestvar[kept], 1)
  # The bits of a split on a factor mark the levels that go left.
  split <- ifelse(forest$ncat[column] > 1, 2^forest$ncat[column] - 1 - forest$xbestsplit[kept], forest$xbestsplit[kept])
  nodes <- list(
    left = ifelse(forest$nodestatus[kept] == -1, -1, child(1)), right = child(2), column = column - 1,
    split = unname(split), missing_left = logical(sum(kept)),
    value = as.double(if (is.null(outcome)) forest$nodepred[kept] else forest$nodepred[kept] == 1)
  )
  trees <- forest_vectors(nodes, forest$ndbigtree, variables, levels, forest$ncat > 1, takes_gaps = FALSE)
  described <- describe_plain("randomForest", variables, answer, trees, levels, ordered, outcome)
  # With a formula it keeps no labels of text or of an ordered factor, which then counts by its codes.
  if (any(attr(fit$terms, "dataClasses")[variables] %in% c("ordered", "character"))) described$design <- NULL
  described
}

describe_xgboost <- function(fit) {
  json <- rawToChar(xgboost::xgb.save.raw(fit, raw_format = "json"))
  Encoding(json) <- "UTF-8"
  variables <- xgboost::getinfo(fit, "feature_name")
  if (!length(variables)) {
    variables <- paste0("V", seq_len(as.integer(xgboost::xgb.config(fit)$learner$learner_model_param$num_feature)))
  }
  answer <- function(rows) one_number_each(stats::predict(fit, as.matrix(coded(rows))), "xgboost model")
  trees <- list(library = "xgboost", json = json, names = as.list(variables))
  described <- describe_plain("xgboost", variables, answer, trees, outcome = attr(fit, "metadata")$y_levels[2])
  # It keeps no labels, so a factor counts by its codes, which only R's own columns have.
  if ("c" %in% xgboost::getinfo(fit, "feature_type")) described$design <- NULL
  described
}

describe_lightgbm <- function(fit) {
  text <- lightgbm::lgb.restore_handle(fit)$save_model_to_string()
  Encoding(text) <- "UTF-8"
  variables <- strsplit(regmatches(text, regexpr("(?<=\nfeature_names=).*", text, perl = TRUE)), " ")[[1]]
  answer <- function(rows) {
    if (length(labelled <- names(Filter(is.factor, rows)))) {
      stop("'", labelled[1], "' is a factor, but lightgbm was given numbers. Give the codes that it was trained on.")
    }
    one_number_each(stats::predict(fit, as.matrix(coded(rows))), "lightgbm model")
  }
  trees <- list(library = "lightgbm", text = text, names = as.list(variables))
  classes <- fit$data_processor$factor_levels
  describe_plain("lightgbm", variables, answer, trees, outcome = if (length(classes) == 2) classes[2])
}
