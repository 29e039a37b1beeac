# How a model's columns follow from a table's variables, as plain data for design.py. NULL where that cannot be said.

arithmetic <- c("+", "-", "*", "/", "^", "log", "log10", "log2", "log1p", "exp", "sqrt", "abs", "sin", "cos")

# An expression as nested lists: a variable's name, a number, or an operation and its operands.
expression_tree <- function(term) {
  if (is.name(term) || is.numeric(term)) {
    return(if (is.name(term)) as.character(term) else as.double(term))
  }
  operation <- if (is.call(term)) deparse(term[[1]])[1] else ""
  operands <- if (is.call(term)) lapply(unname(as.list(term)[-1]), expression_tree)
  most <- if (operation %in% arithmetic[1:5]) 2 else 1
  if (length(operands) > most || any(vapply(operands, is.null, TRUE))) {
    NULL
  } else if (operation %in% c("(", "I")) {
    operands[[1]]
  } else if (operation %in% arithmetic) {
    c(list(operation), operands)
  }
}

# In a wave such as sin(2 * pi * day / 365), pi is no variable. Anywhere else it may be one.
with_pi <- function(term) {
  if (!is.call(term)) {
    term
  } else if (deparse(term[[1]])[1] %in% c("sin", "cos") && length(all.vars(term)) > 1) {
    do.call(substitute, list(term, list(pi = pi)))
  } else {
    as.call(lapply(term, with_pi))
  }
}

# By variable, what a formula does to its response, and the logs that it takes of its predictors.
transformed_in <- function(terms) {
  calls <- as.list(attr(terms, "variables"))[-1]
  is_log <- vapply(calls, function(term) is.call(term) && startsWith(deparse(term[[1]])[1], "log"), TRUE)
  calls <- calls[is_log | seq_along(calls) %in% attr(terms, "response")]
  calls <- Filter(function(term) is.call(term) && length(all.vars(term)) == 1, calls)
  names(calls) <- vapply(calls, all.vars, "")
  lapply(calls[!duplicated(names(calls))], deparse1)
}

# The one variable behind a factor, as in soil or factor(month).
factor_source <- function(term) {
  if (is.call(term) && length(term) == 2 && deparse(term[[1]])[1] %in% c("factor", "as.factor", "ordered")) {
    term <- term[[2]]
  }
  if (is.name(term)) as.character(term)
}

# A column is the product of its terms' numbers, and of the entry in `table` for the levels of its factors.
design_column <- function(name, terms, levels, table) {
  is_factor <- !vapply(levels, is.null, TRUE)
  numbers <- lapply(terms[!is_factor], expression_tree)
  factors <- lapply(terms[is_factor], factor_source)
  if (!any(vapply(c(numbers, factors), is.null, TRUE))) {
    list(name = name, numbers = unname(numbers), factors = unname(factors),
         levels = lapply(unname(levels[is_factor]), as.list), table = array(as.double(table)))
  }
}

plain_column <- function(name, term, levels) {
  design_column(name, list(term), list(levels), if (is.null(levels)) 1 else seq_along(levels) - 1)
}

whole_design <- function(columns, steps = list(), pca = NULL) {
  if (length(columns) && !any(vapply(columns, is.null, TRUE))) list(columns = unname(columns), steps = steps, pca = pca)
}

gbm_design <- function(fit, terms) {
  levels <- lapply(fit$var.levels, function(levels) if (is.character(levels)) levels)
  whole_design(Map(plain_column, names(terms), terms, levels))
}

caret_design <- function(fit, variables, known) {
  steps <- preprocess_steps(fit$preProcess)
  columns <- if (inherits(fit, "train.formula")) {
    formula_columns(fit)
  } else {
    lapply(variables, function(name) plain_column(name, as.name(name), known[[name]]))
  }
  rotation <- fit$preProcess$rotation
  pca <- if (!is.null(rotation)) {
    list(inputs = as.list(fit$preProcess$method$pca), rotation = unname(as.matrix(rotation)))
  }
  if (!is.null(steps)) whole_design(columns, steps, pca)
}

# R's own model.matrix is asked for each term's coding, on rows that hold every level and a 1 for every number.
formula_columns <- function(fit) {
  terms <- stats::delete.response(fit$terms)
  expressions <- as.list(attr(terms, "variables"))[-1]
  labels <- vapply(expressions, function(term) deparse1(term, backtick = !is.name(term)), "")
  classes <- attr(terms, "dataClasses")[labels]
  if (!all(classes %in% c("numeric", "logical", "factor", "ordered", "character"))) {
    return(NULL)
  }
  levels <- lapply(labels, function(label) fit$xlevels[[label]])
  choices <- Map(function(known, class) {
    if (class == "logical") c(FALSE, TRUE) else if (is.null(known)) 1 else
      factor(known, known, ordered = class == "ordered")
  }, levels, classes)
  levels[classes == "logical"] <- list(c("FALSE", "TRUE"))
  unlist(recursive = FALSE, lapply(seq_along(attr(terms, "term.labels")), function(term) {
    used <- attr(terms, "factors")[, term] > 0
    rows <- expand.grid(stats::setNames(c(choices[used], lapply(choices[!used], `[`, 1)), labels[order(!used)]))
    coded <- stats::model.matrix(terms, structure(rows, terms = terms), contrasts.arg = fit$contrasts)
    lapply(which(attr(coded, "assign") == term), function(column) {
      design_column(colnames(coded)[column], expressions[used], levels[used], coded[, column])
    })
  }))
}

# In the order of predict.preProcess, and with its arithmetic, so that a value on a split falls on the same side.
preprocess_steps <- function(pre) {
  known <- c("ignore", "remove", "BoxCox", "YeoJohnson", "expoTrans", "range", "center", "scale", "medianImpute", "pca")
  if (!all(names(Filter(length, pre$method)) %in% known)) {
    return(NULL)
  }
  step <- function(operation, columns, values) {
    kept <- !is.na(values)
    if (any(kept)) list(operation, as.list(columns[kept]), array(as.double(values[kept])))
  }
  lambdas <- function(fits) vapply(fits, function(one) as.double(if (is.list(one)) one$lambda else one), 0)
  box_cox <- vapply(pre$bc, function(one) {
    if (is.na(one$lambda)) NA_real_ else if (abs(one$lambda) < one$fudge) 0 else
      if (abs(one$lambda - 1) < one$fudge) NA_real_ else one$lambda
  }, 0)
  ranged <- pre$method$range
  bounds <- if (is.null(pre$rangeBounds)) 0:1 else pre$rangeBounds
  Filter(length, list(
    step("box_cox", names(pre$bc), box_cox),
    step("yeo_johnson", names(pre$yj), lambdas(pre$yj)),
    step("manly", names(pre$et), lambdas(pre$et)),
    if (length(ranged)) step("subtract", ranged, pre$ranges[1, ]),
    if (length(ranged)) step("divide", ranged, (pre$ranges[2, ] - pre$ranges[1, ]) / diff(bounds)),
    if (length(ranged)) step("subtract", ranged, rep(-bounds[1], length(ranged))),
    step("subtract", pre$method$center, pre$mean),
    step("divide", pre$method$scale, pre$std),
    step("fill", names(pre$median), pre$median)
  ))
}
