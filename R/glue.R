#' Make or read the runs of a GLUE analysis
#'
#' Generalised likelihood uncertainty estimation (Beven and Binley 1992). `glue_run()` samples parameter sets, runs the
#' model and scores each run. A run that fails, crashes or hangs is counted and given no weight. `glue_from_tables()`
#' and `read_runs()` take runs that another program made, and `glue_pool()` joins those of several structures.
#'
#' @param model [pdm], [stream_heat], or your own `function(parameters, table)`. It gets a named list and a data frame,
#'   and returns one number for each row, or for each after the warm-up. A function that needs a named vector, as
#'   airGR's do, gets that instead, and it may return an `OutputsModel`. Or a program, from [glue_command()].
#' @param table A [table][residlens-package] with the observations and whatever the model reads.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `ranges`: as in `list(k = c(0.1, 2))`, or a table such as airGR's `SearchRanges`. Or `parameters`: a data
#'     frame of the sets to run.
#'   * `n`, `sampler` (`"lhs"`, `"sobol"` or `"uniform"`), `log` (parameters on a log scale), `seed`.
#'   * `observed`, `time`, `site`: the columns' roles.
#'   * `warmup`: steps, or the first time to score. `validation`: the last share of the record, or its first time.
#'   * `limits`: of acceptability, as two columns or `c(relative = 0.2)`.
#'   * `measures`: further [scores] by name, as in `c("log_nse", "pbias")`; or your own, as in
#'     `list(md = list(hydroGOF::md, "higher"))`. Arguments named like `sim` and `obs` are matched by name; any others
#'     get the observations first. `transform`: `"log"` or `"sqrt"` of the values, before they are scored.
#'   * `workers`: how many processes run the model; by default one on each core. With 0 it runs in R itself, where
#'     `browser()` works. `timeout`: the seconds that one run may take.
#'   * `keep`: whether to hold every simulation. `checkpoint`: a folder to resume from.
#'   * `scheduler`: the address of a Dask scheduler. An R function cannot be sent there, and stays on this machine.
#'
#'   `glue_from_tables()` also takes `table`, `variables` and `directions`. `read_runs()` takes `parameters`,
#'   `likelihoods` and `variables`, as names or counts of columns, and `directions`. `glue_pool()` takes runs by name.
#' @return A [result][results] with `parameters`, `scores` and `failures`. `glue_sample()` gives a data frame of sets.
#' @seealso [behavioural()], and the examples in `system.file("examples", "glue", package = "residlens")`.
#' @examples
#' table <- data.frame(time = 1:100, rain = rexp(100))
#' tank <- function(parameters, table) stats::filter(parameters$k * table$rain, 1 - parameters$k, "recursive")
#' table$observed <- as.double(tank(list(k = 0.3), table)) + rnorm(100, 0, 0.05) # generated
#' runs <- glue_run(tank, table, ranges = list(k = c(0.05, 0.9)), n = 50)
#' behavioural(runs, "nse", 0.8)
#' @export
glue_run <- function(model, table, ...) {
  session$runs <- engine("glue.run", list(model, table), list(...))
  session$runs
}

#' @rdname glue_run
#' @param ranges A list or a table of each parameter's lowest and highest value.
#' @export
glue_sample <- function(ranges, ...) engine("glue.sample", list(ranges), list(...))

#' @rdname glue_run
#' @param parameters,scores,simulations Data frames, matrices or files, with a row for each run.
#' @export
glue_from_tables <- function(parameters, scores = NULL, simulations = NULL, ...) {
  engine("glue.from_tables", list(parameters, scores, simulations), list(...))
}

#' @rdname glue_run
#' @param file A file or data frame with a row for each run: parameters, then likelihoods, then variables.
#' @export
read_runs <- function(file, ...) engine("glue.read_runs", list(file), list(...))

#' @rdname glue_run
#' @export
glue_pool <- function(...) engine("glue.pool", list(list(...)))

#' A model that is a program
#'
#' Each run gets a new folder, with a parameter file made from a template. `{{k}}` or `{{k:10.4f}}` stands for the value
#' of `k`, in the template and in the arguments. No shell reads them.
#'
#' @param arguments The program and its arguments, as a character vector or one line.
#' @param output The file that the program writes in its folder, which [read_table()] reads.
#' @param ... `template`: the parameter file or files, written under their own names less a last `.tpl`. `input`: a
#'   name under which the table is written for the program, as CSV. `files`: files, or a folder's contents, to copy for
#'   each run. `column`: the output's column of values. Any other option goes to [read_table()].
#' @return A model for [glue_run()]. It lasts until R quits.
#' @examples
#' script <- "t <- read.csv('in.csv'); write.csv(data.frame(flow = {{k}} * t$rain), 'out.csv', row.names = FALSE)"
#' model <- glue_command(c(file.path(R.home("bin"), "Rscript"), "-e", script), "out.csv", input = "in.csv")
#' table <- data.frame(time = 1:4, rain = c(4, 0, 2, 8), observed = c(2, 0, 1, 4))
#' glue_run(model, table, parameters = data.frame(k = c(0.4, 0.5)))$scores
#' @export
glue_command <- function(arguments, output, ...) {
  engine("glue.command", list(arguments), list(output = output, ...))
}

#' Weigh the behavioural runs
#'
#' `behavioural()` keeps the runs that score the threshold or better, and finds their weighted bounds. The bounds hold
#' no model of the errors, so read `coverage` before quoting them. The ensemble goes on to [diagnose()], [explain()] and
#' [cluster()].
#'
#' @param runs A result of [glue_run()] or its kin.
#' @param measure `"nse"`, `"nse_var"`, `"nae"`, `"kge"`, `"rmse"`, `"loa"` or one of `measures`; or a likelihood from
#'   `likelihood()`, [GLUE_transform()] or [GLUE_combine()].
#' @param threshold The worst score that is behavioural.
#' @param ... `top`, a share of the runs to keep in place of a threshold. For `behavioural()`, also `level` and
#'   `scheduler`. For `quantile()`, a `table` of new forcing.
#' @return `behavioural()` gives a [result][results] with `weights`, `parameters`, `effective_size`, `bounds`,
#'   `coverage` and `sensitivity`. `likelihood()` gives one with `values`. `quantile()` gives a data frame with a row
#'   for each of the table's, or for one variable a vector. `with_model()` gives `x` with its model attached.
#' @examples
#' table <- data.frame(time = 1:400, rain = rexp(400, 0.1) * (runif(400) < 0.4), pet = 2)
#' truth <- c(cmax = 150, b = 0.5, quick_share = 0.7, slow_rate = 0.02, quick_rate = 0.5)
#' table$observed <- pdm(truth, table) * rlnorm(400, 0, 0.1) # generated
#' ensemble <- behavioural(glue_run(pdm, table, n = 500), "nse", 0.6)
#' ensemble$coverage
#' tail(quantile(ensemble, c(0.25, 0.75)))
#' @export
behavioural <- function(runs, measure = NULL, threshold = NULL, ...) {
  engine(".behavioural", list(runs, per_run(measure), threshold), list(...))
}

#' @rdname behavioural
#' @export
likelihood <- function(runs, measure = NULL, threshold = NULL, ...) {
  engine(".likelihood", list(runs, per_run(measure), threshold), list(...))
}

#' @rdname behavioural
#' @param x An ensemble. For `quantile()` also a result of [GLUE_quantiles()], and for `with_model()` also runs.
#' @param probs The levels.
#' @importFrom stats quantile
#' @export
quantile.residlens_result <- function(x, probs = c(0.05, 0.5, 0.95), ...) {
  engine(".quantiles", list(x, numbers(probs)), list(...))
}

#' @rdname behavioural
#' @param model The model that made the runs. An R function is not saved with them, so new forcing needs it again.
#' @export
with_model <- function(x, model) engine(".with_model", list(x, model))

#' Weighted quantiles
#'
#' A quantile is the least value at which the cumulative weight reaches the level.
#'
#' @param values A vector by run, or a matrix of runs by times.
#' @param weights One for each run.
#' @param probs The levels.
#' @return A vector by level, or a matrix of levels by times.
#' @examples
#' weighted_quantiles(c(30, 10, 20), c(0.1, 0.2, 0.7), c(0.05, 0.5, 0.95))
#' @export
weighted_quantiles <- function(values, weights, probs) {
  values <- if (NCOL(values) > 1) unname(as.matrix(values)) else numbers(values)
  engine("glue.weighted_quantiles", list(values, numbers(weights), numbers(probs)))
}

# One number chooses a column. More are a value for each run.
per_run <- function(x) if (is.numeric(x) && length(x) > 1) numbers(x) else x
