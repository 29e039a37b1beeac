#' The main figures, as ggplot2 objects
#'
#' Call `ggplot2::autoplot(result, kind)`. The first kind of each result is its default.
#'
#' | Result | Kinds |
#' |---|---|
#' | [diagnose()] | `"series"`, `"importance"`, `"effects"` |
#' | [explain()] | `"importance"` |
#' | [cluster()] | `"plane"` |
#' | [compare()] | `"change"` |
#' | [correct()] | `"series"` |
#' | [glue_run()] | `"dotty"` |
#' | [behavioural()] | `"hydrograph"`, `"dotty"` |
#' | [regionalise()] | `"gauges"`, `"importance"` |
#'
#' @param object A result.
#' @param kind The figure.
#' @param ... For a series, `site`: the sites to show, by default the first six. For the dotty plots of runs, `measure`.
#' @return A ggplot object.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' ggplot2::autoplot(compare(demo_mend(demo_case_study()), periods = c(night = "21:00-06:00")))
#' @name autoplots
#' @exportS3Method ggplot2::autoplot
autoplot.residlens_result <- function(object, kind = NULL, ...) { # nolint: object_name_linter.
  figures <- switch(class(object)[1],
    residlens_diagnosis = list(series = gg_residuals, importance = gg_importance, effects = gg_effects),
    residlens_explanation = ,
    residlens_likelihood_explanation = list(importance = gg_importance),
    residlens_clustering = list(plane = gg_plane),
    residlens_comparison = list(change = gg_change),
    residlens_ranking = list(change = gg_ranking),
    residlens_correction = list(series = gg_corrected),
    residlens_runs = list(dotty = gg_dotty_scores),
    residlens_behavioural = c(if (!is.null(object$bounds)) list(hydrograph = gg_hydrograph), dotty = gg_dotty_weights),
    residlens_regionalisation = list(gauges = gg_gauges, importance = gg_importance),
    fail("This result has no ggplot2 figure. Use plot().")
  )
  if (is.null(kind)) kind <- names(figures)[1]
  if (!isTRUE(kind %in% names(figures))) {
    fail("kind must be one of ", toString(sQuote(names(figures), FALSE)), ". plot() has more kinds.")
  }
  figures[[kind]](object, ...) + ggplot2::theme_minimal()
}

inks <- c(observed = "#0072B2", simulated = "#E69F00", corrected = "#009E73", median = "#E69F00")

# Okabe and Ito's colours, in the order of the report's, for as far as they go.
group_colours <- function(name, count) {
  colours <- c("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442")
  if (count > length(colours)) ggplot2::labs(colour = name) else ggplot2::scale_colour_manual(name, values = colours)
}

in_order <- function(labels) factor(labels, unique(labels))

with_unit <- function(text, result) {
  unit <- result[["roles"]][["unit"]]
  if (isTRUE(nzchar(unit))) sprintf("%s (%s)", text, unit) else text
}

# Rows against time, with a panel for each site.
gg_through_time <- function(rows, site) {
  sites <- unique(as.character(rows[["site"]]))
  if (length(unknown <- setdiff(site, sites))) fail("There is no site ", sQuote(unknown[1], FALSE), " in this result.")
  if (length(sites) > 1) rows <- rows[rows$site %in% if (is.null(site)) utils::head(sites, 6) else site, ]
  ggplot2::ggplot(rows, ggplot2::aes(.data$time)) +
    ggplot2::labs(x = NULL) +
    if (length(sites) > 1) ggplot2::facet_wrap("site", ncol = 1, scales = "free_y")
}

gg_residuals <- function(d, site = NULL) {
  regimes <- if (nrow(d$regimes)) ggplot2::aes(colour = factor(.data$regime))
  gg_through_time(d$rows, site) +
    ggplot2::aes(y = .data$residual) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    ggplot2::geom_point(regimes, size = 0.6) +
    ggplot2::labs(y = with_unit("Simulated - observed", d)) +
    if (nrow(d$regimes)) group_colours("Regime", nrow(d$regimes))
}

gg_importance <- function(x) {
  bars <- data.frame(driver = factor(names(x$importance), rev(names(x$importance))), size = unname(x$importance))
  ggplot2::ggplot(bars, ggplot2::aes(.data$size, .data$driver)) +
    ggplot2::geom_col(fill = inks[["observed"]]) +
    ggplot2::labs(x = with_unit("Mean absolute contribution", x), y = NULL)
}

gg_effects <- function(d) {
  curves <- d$effects[!is.na(d$effects$value), ]
  if (!nrow(curves)) fail("No numeric driver has an effect to draw. See the diagnosis's field `effects`.")
  curves$against <- in_order(curves$against)
  ggplot2::ggplot(curves, ggplot2::aes(.data$value, .data$contribution)) +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$low, ymax = .data$high), alpha = 0.2) +
    ggplot2::geom_line(colour = inks[["observed"]]) +
    ggplot2::facet_wrap("against", scales = "free_x") +
    ggplot2::labs(x = NULL, y = with_unit("Contribution to simulated - observed", d))
}

gg_plane <- function(clustering) {
  ggplot2::ggplot(clustering$points, ggplot2::aes(.data$pc1, .data$pc2, colour = factor(.data$cluster))) +
    ggplot2::geom_point(size = 0.8) +
    ggplot2::labs(x = "First component", y = "Second component") +
    group_colours("Cluster", max(clustering$points$cluster))
}

gg_change <- function(comparison) {
  prefixes <- c(overall = "", seasons = "", classes = "Values: ", periods = "Period ",
                regimes = "Regime ", sites = "Site ")
  changes <- do.call(rbind, lapply(Filter(function(part) NROW(comparison[[part]]), names(prefixes)), function(part) {
    rows <- comparison[[part]][c("change", "lower", "upper", "verdict")]
    data.frame(scope = sprintf("%s%s", prefixes[[part]], rownames(rows)), rows, row.names = NULL)
  }))
  gg_changes(changes, "Change in RMSE (%)")
}

gg_ranking <- function(ranked) {
  gg_changes(cbind(scope = rownames(ranked$ranking), ranked$ranking), "RMSE against the best model (%)")
}

gg_changes <- function(changes, label) {
  changes$scope <- factor(changes$scope, rev(changes$scope))
  verdicts <- c(better = "#009E73", best = "#009E73", worse = "#D55E00", unclear = "grey50", unchanged = "grey50")
  ggplot2::ggplot(changes, ggplot2::aes(100 * .data$change, .data$scope, colour = .data$verdict)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_linerange(ggplot2::aes(xmin = 100 * .data$lower, xmax = 100 * .data$upper), na.rm = TRUE) +
    ggplot2::geom_point(na.rm = TRUE) +
    ggplot2::scale_colour_manual(NULL, values = verdicts) +
    ggplot2::labs(x = label, y = NULL)
}

# Observations as points, and the columns `lines`, in a band from lower to upper.
gg_band <- function(rows, lines, site) {
  drawn <- lapply(lines, function(name) ggplot2::geom_line(ggplot2::aes(y = .data[[name]], colour = name)))
  gg_through_time(rows, site) +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$lower, ymax = .data$upper), alpha = 0.2) +
    drawn +
    ggplot2::geom_point(ggplot2::aes(y = .data$observed, colour = "observed"), size = 0.5, na.rm = TRUE) +
    ggplot2::scale_colour_manual(NULL, values = inks)
}

gg_corrected <- function(correction, site = NULL) {
  gg_band(correction$held_out, c("simulated", "corrected"), site) +
    ggplot2::labs(y = with_unit("Held-out period", correction))
}

gg_hydrograph <- function(ensemble, site = NULL) {
  gg_band(ensemble$bounds, "median", site) + ggplot2::labs(y = sprintf("Median and %g%% bounds", 100 * ensemble$level))
}

gg_dotty <- function(parameters, scores, label) {
  dots <- data.frame(
    parameter = in_order(rep(names(parameters), each = nrow(parameters))),
    value = unlist(parameters, use.names = FALSE), score = unname(scores)
  )
  ggplot2::ggplot(dots, ggplot2::aes(.data$value, .data$score)) +
    ggplot2::geom_point(size = 0.5, colour = inks[["observed"]], na.rm = TRUE) +
    ggplot2::facet_wrap("parameter", scales = "free_x") +
    ggplot2::labs(x = NULL, y = label)
}

gg_dotty_scores <- function(runs, measure = NULL) {
  measure <- engine(".measure", list(runs, measure))
  score <- runs$scores[[measure]]
  # An efficiency has no floor, so the worst runs would squash the rest.
  efficiency <- measure %in% c("nse", "nse_var", "nae", "kge")
  zoomed <- efficiency && any(score < -1, na.rm = TRUE) && any(score > 0, na.rm = TRUE)
  gg_dotty(runs$parameters, score, measure) +
    if (zoomed) list(ggplot2::coord_cartesian(ylim = c(-1, 1)), ggplot2::labs(caption = "Runs below -1 are not shown."))
}

gg_dotty_weights <- function(ensemble) gg_dotty(ensemble$parameters, ensemble$weights, "Weight")

gg_gauges <- function(fit) {
  shown <- if (is.null(fit$validation)) "predicted" else "held_out"
  ggplot2::ggplot(fit$gauges, ggplot2::aes(.data$observed, .data[[shown]])) +
    ggplot2::geom_abline(colour = "grey60") +
    ggplot2::geom_point(size = 0.8, colour = inks[["observed"]], na.rm = TRUE) +
    ggplot2::labs(x = paste(fit$target, "at the gauge"), y = if (shown == "held_out") "Held out" else "Predicted") +
    if (fit$target %in% fit$logged) list(ggplot2::scale_x_log10(), ggplot2::scale_y_log10())
}
