# Train a caret method on the engine's folds, for learner.py.

caret_methods <- function() {
  if (!requireNamespace("caret", quietly = TRUE)) stop("caret is not installed. Run install.packages('caret').")
  as.list(names(Filter(function(method) "Regression" %in% method$type, caret::getModelInfo())))
}

train_caret <- function(x, y, method, train, test, seed, options) {
  for (package in caret::getModelInfo(method, regex = FALSE)[[1]]$library) {
    if (!requireNamespace(package, quietly = TRUE)) {
      stop(sprintf("caret's '%s' needs another package. Run install.packages('%s').", method, package))
    }
  }
  state <- globalenv()$.Random.seed
  on.exit(restore_random(state))
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  names(train) <- names(test) <- paste0("Fold", seq_along(train))
  control <- caret::trainControl("cv", index = train, indexOut = test, allowParallel = FALSE)
  first <- NULL
  trained <- function(...) caret::train(x, y, method = method, trControl = control, ...)
  utils::capture.output(fit <- withCallingHandlers(
    suppressMessages(do.call(trained, as.list(options))),
    warning = function(warning) {
      if (is.null(first)) first <<- conditionMessage(warning)
      invokeRestart("muffleWarning")
    },
    # caret's own error says only "Stopping". The cause is in its first warning.
    error = function(error) if (conditionMessage(error) == "Stopping") stop("caret fitted no model: ", first)
  ))
  list(model = describe_caret(fit), chosen = as.list(fit$bestTune))
}
