"""The look that all figures share, and the frame that they are drawn in."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from residlens.errors import ResidlensError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness, then Tol's muted one.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
GREY, INK = "#999999", "#222222"
_PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, "#332288", "#882255", "#999933", "#44AA99", "#AA4499")
OBSERVED, SIMULATED, CORRECTED = BLUE, ORANGE, GREEN

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-6, 7),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.1,
    "text.usetex": False,
    "text.parse_math": True,
}


@dataclass(frozen=True)
class Plot:
    """One kind of figure: ``paint(result, ax, **options)``, and its size in inches."""

    paint: Callable[..., Any]
    size: tuple[float, float] = (7.5, 3.2)
    suits: Callable[[Any], bool] | None = None  # whether a result has what it needs


def colour(position: int) -> str:
    """The colour of a series, by its position."""
    return _PALETTE[position % len(_PALETTE)]


def label(text: Any, unit: str = "", most: int = 40) -> str:
    """A user's name for something, shortened, and safe from being read as mathematics or hidden from a legend."""
    words = " ".join(str(text).split())
    if len(words) > most:
        words = f"{words[: most - 9]}…{words[-8:]}"
    if unit and unit not in words:
        words = f"{words} ({unit})"
    return ("\u200b" if words.startswith("_") else "") + words.replace("$", r"\$")


def panels(ax: "Axes", rows: int = 1, columns: int = 1, **options: Any) -> list["Axes"]:
    """Replace ``ax`` with a grid of panels in the same place. ``sharex``, ``sharey`` and ratios are passed on."""
    shared = {name: options.pop(name) for name in ("sharex", "sharey") if name in options}
    place = ax.get_subplotspec() or ax.figure.add_gridspec(1, 1)[0]
    grid = place.subgridspec(rows, columns, **options).subplots(squeeze=False, **shared)
    ax.set_visible(False)
    return list(grid.ravel())


def legend_above(ax: "Axes", handles: Sequence[Any] | None = None, columns: int = 4) -> None:
    """A legend that never covers the data."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2)


def _check_options(plot: Plot, options: dict[str, Any]) -> None:
    taken = list(inspect.signature(plot.paint).parameters.values())[2:]
    unknown = set(options) - {one.name for one in taken}
    if unknown and not any(one.kind is one.VAR_KEYWORD for one in taken):
        allowed = listing(one.name for one in taken) or "none"
        raise ResidlensError(f"This figure has no option {listing(sorted(unknown))}. It takes {allowed}.")


def draw(plot: Plot, result: Any, ax: "Axes | None" = None, *, window: bool = True, **options: Any) -> "Axes":
    """Paint on ``ax``, or on a new figure. With ``window=False`` pyplot never learns of that figure."""
    from matplotlib.figure import Figure

    _check_options(plot, options)
    if ax is not None:
        return _paint(plot, result, ax, options)
    if not window:
        return _paint(plot, result, Figure(figsize=plot.size, layout="constrained"), options)
    import matplotlib.pyplot as plt

    # The first figure starts the backend. Within our style, a notebook's settings for showing figures would be undone.
    figure = plt.figure(figsize=plot.size, layout="constrained")
    try:
        return _paint(plot, result, figure, options)
    except ResidlensError:
        plt.close(figure)
        raise


def _paint(plot: Plot, result: Any, place: "Axes | Figure", options: dict[str, Any]) -> "Axes":
    import matplotlib as mpl
    from matplotlib.figure import Figure

    with mpl.rc_context(_STYLE):
        ax = place.add_subplot() if isinstance(place, Figure) else place
        before = len(ax.figure.axes)
        plot.paint(result, ax, **options)
    return ax if ax.get_visible() else ax.figure.axes[before]
