#' Find which parameter, or which missing process, would mend a model
#'
#' `locate()` runs the model some tens of times for each parameter. It asks whether another value would mend it; and if
#' no constant values do, which parameter or input would have to vary, and with what. The answer is a lead among the
#' parts that were tried. For a model that takes hours, `locate_plan()` gives 2p + 1 sets to run elsewhere.
#'
#' @param model Anything that [glue_run()] takes, or an ensemble from [behavioural()]. `NULL` with `simulations`.
#' @param table A [table][residlens-package] with the observations and whatever the model reads.
#' @param ... Options, with the same names and defaults as in Python:
#'   * `parameters`: the present values, as in `c(k = 0.3)`; or an ensemble, whose best set is taken.
#'   * `ranges`: as in `list(k = c(0.1, 2))`. No run leaves them, and equal ends fix a parameter.
#'   * `simulations`: the outputs of the planned sets, which are then given as `parameters`.
#'   * `inputs`: the columns that may be changed. `drivers`: those that a part may vary with.
#'   * `diagnosis`: a result of [diagnose()], whose regimes are set against the parts.
#'   * `observed`, `time`, `site`: the columns' roles.
#'   * `warmup`, `validation`: as in [glue_run()]. By default the last quarter is kept to judge the change.
#'   * `transform`: `"sqrt"`, `"log"` or `"none"`. Flows are judged by their square roots.
#'   * `budget`: the most runs to make, by default 40 for each parameter.
#'   * `level`, `seed`: of the intervals.
#'   * `workers`, `timeout`, `checkpoint`, `scheduler`: as in [glue_run()].
#' @return A [result][results]. `verdict` is `"parameter"`, `"structure"` or `"none"`. `parameters` and `processes`
#'   rank the changes, and `holds` says whether the suggested one helped in the validation period. `locate_plan()` gives
#'   a data frame of sets.
#' @examples
#' table <- data.frame(time = 1:400, rain = rexp(400))
#' tank <- function(parameters, table) {
#'   as.double(stats::filter(parameters$share * parameters$k * table$rain, 1 - parameters$k, "recursive"))
#' }
#' table$observed <- tank(list(k = 0.3, share = 0.6), table) + rnorm(400, 0, 0.03) # generated
#' locate(tank, table, parameters = c(k = 0.15, share = 0.6), ranges = list(k = c(0.02, 0.9)), workers = 0)
#' locate_plan(c(k = 0.15, share = 0.6))
#' @export
locate <- function(model, table = NULL, ...) engine("locate", list(model, table), list(...))

#' @rdname locate
#' @param parameters The present values, by name.
#' @param ranges A list or a table of each parameter's lowest and highest value.
#' @export
locate_plan <- function(parameters, ranges = NULL) engine("locate_plan", list(parameters, ranges))
