#' Draw a figure of the report
#'
#' The engine draws the figure, at the size of the current device. For a figure to restyle, see [autoplot][autoplots].
#'
#' @param x A result.
#' @param kind One of `plot_kinds(x)`. By default, the first.
#' @param ... Options of that kind, such as `driver`, `regime`, `site`, `start`, `end` or `variable`.
#' @param file A `.pdf`, `.svg` or `.png` file to write instead.
#' @param size The width and height of that file's figure, in inches.
#' @return `plot()` gives `x`, invisibly. `plot_kinds()` gives a character vector.
#' @examples
#' comparison <- compare(demo_mend(demo_case_study()))
#' plot_kinds(comparison)
#' plot(comparison, "residuals")
#' @export
plot.residlens_result <- function(x, kind = NULL, ..., file = NULL, size = c(7.5, 4.5)) {
  if (!is.null(file)) {
    if (!is.numeric(size) || length(size) != 2 || !isTRUE(all(size > 0))) fail("size must be a width and a height.")
    engine("r.calls.write_figure", list(x, kind, unname(size), as_path(file)), list(...))
    return(invisible(x))
  }
  margins <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(margins))
  pixels <- engine("r.calls.pixels", list(x, kind, graphics::par("fin")), list(...))
  graphics::plot.new()
  graphics::plot.window(0:1, 0:1, xaxs = "i", yaxs = "i")
  graphics::rasterImage(structure(pixels, dim = rev(dim(pixels)), class = "nativeRaster", channels = 4L), 0, 0, 1, 1)
  invisible(x)
}

#' @rdname plot.residlens_result
#' @export
plot_kinds <- function(x) engine(".plot_kinds", list(x))
