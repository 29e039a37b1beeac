"""A likelihood, before and after its transform or combination."""

from typing import TYPE_CHECKING, Any

from residlens.report.glue.panels import dots, grid, parameter_axis, shown
from residlens.report.glue.runs import settings
from residlens.report.page import Figure, Page, Section
from residlens.report.style import Plot, label, panels
from residlens.report.words import count, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.runs import Likelihood

_MOST_ACROSS = 6


def findings(likelihood: "Likelihood") -> list[str]:
    """How many runs keep a likelihood."""
    return [
        f"Under {likelihood.name}, {int((likelihood.values > 0).sum()):,} of {count(len(likelihood.values), 'run')} "
        f"have a likelihood above zero. The effective sample size is {number(likelihood.effective_size)}.",
        *caveats(likelihood),
    ]


def caveats(likelihood: "Likelihood") -> list[str]:
    """What a reader could miss about the scores behind a likelihood."""
    runs, said = likelihood._runs, []
    kept = likelihood.values[likelihood.values > 0]
    for name in likelihood.measures:
        scores, way = runs.scores[name], runs.directions[name]
        merit = scores.loc[kept.index].dropna() * (-1 if way == "lower" else 1)
        if name in runs.assumed:
            taken = "a log likelihood" if way == "log" else f"better when {way}"
            said.append(f"{name} is taken to be {taken}. If it is not, give its direction.")
        elif len(likelihood.before) == 1 and len(merit) and kept.loc[merit.idxmax()] < kept.loc[merit.idxmin()]:
            said.append(f"The run with the best {name} weighs less than that with the worst. Check the transform.")
        if blank := int(scores.isna().sum()) - runs.failed:
            said.append(f"{name} is undefined for {count(blank, 'run')} that did not fail, and gives them no weight.")
        if name in ("nse", "nse_var", "nae") and len(merit) and merit.max() <= 0:
            said.append(f"By {name}, no run is better than the mean of the observations.")
    for part in likelihood.before if len(likelihood.before) == 2 else ():
        if admitted := int((part.loc[kept.index] == 0).sum()):
            said.append(
                f"{part.name} is zero for {count(admitted, 'run')} that this combination admits. "
                "Use bayes or fuzzyint if a run must pass both."
            )
    return said


def _before_and_after(likelihood: "Likelihood", ax: "Axes", parameters: Any = None, origins: bool = False) -> None:
    runs, rows = likelihood._runs, [*(likelihood.origins if origins else likelihood.before), likelihood.values]
    names = shown(runs, parameters)[: _MOST_ACROSS if parameters is None else None]
    axes = panels(ax, len(rows), len(names), sharex="col", sharey="row")
    for row, values in enumerate(rows):
        across, is_last = axes[row * len(names) : (row + 1) * len(names)], row == len(rows) - 1
        dots(across, runs, names, values, (likelihood.values > 0).to_numpy())
        across[0].set_ylabel(label("Likelihood" if is_last else values.name, most=24 if len(rows) > 2 else 34))
    for panel, name in zip(axes[-len(names) :], names, strict=True):
        parameter_axis(panel, runs, name)


def _after(likelihood: "Likelihood", ax: "Axes", parameters: Any = None) -> None:
    runs, names = likelihood._runs, shown(likelihood._runs, parameters)
    dots(grid(ax, runs, names, likelihood.name), runs, names, likelihood.values, (likelihood.values > 0).to_numpy())


PLOTS = {"dotty": Plot(_before_and_after, (8.5, 4.8)), "after": Plot(_after, (7.5, 4.2))}


def figures(likelihood: "Likelihood", origins: bool = False) -> list[Figure]:
    """Every parameter's dotty plots, a few to a figure."""
    names = shown(likelihood._runs, None)
    caption = (
        f"What the runs scored, and in the last row their likelihood under {likelihood.name}. Grey runs have none."
    )
    groups = [names[first : first + _MOST_ACROSS] for first in range(0, len(names), _MOST_ACROSS)]
    return [Figure(likelihood, PLOTS["dotty"], caption, {"parameters": group, "origins": origins}) for group in groups]


def page(likelihood: "Likelihood") -> Page:
    """The dotty plots."""
    sections = [Section("Before and after", figures(likelihood))]
    return Page("GLUE likelihood", likelihood.name, findings(likelihood), sections, settings(likelihood._runs))
