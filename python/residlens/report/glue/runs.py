"""Scored runs, before any are chosen."""

from typing import TYPE_CHECKING, Any

from residlens.report.glue.panels import dots, grid, shown, sized
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.style import Plot
from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.runs import Runs


def findings(runs: "Runs") -> list[str]:
    """How many runs there are, and the best scores."""
    best = [f"{name} {number(score)}" for name, score in runs._best_scores().items() if score is not None]
    made = f"{count(len(runs), 'run')} of {count(runs.parameters.shape[1], 'parameter')}"
    said = [f"{made}. The best scores are {series(best)}." if best else f"{made}, with no best score."]
    if unknown := [name for name, way in runs.directions.items() if way == "unknown"]:
        said.append(f"To weigh the runs by {series(unknown)}, say which way is better, with directions=.")
    return said + caveats(runs)


def caveats(runs: "Runs") -> list[str]:
    """The runs and the rows that played no part."""
    said = []
    if runs.failed:
        reasons = runs.failures.value_counts()
        said.append(
            f"{count(runs.failed, 'run')} failed ({percent(runs.failed / len(runs))}), with no weight. "
            f"The commonest reason, in {reasons.iloc[0]:,}, was {str(reasons.index[0]).rstrip('.')}."
        )
    if runs._record is not None:
        if warming := int((runs._record.rows["period"] == "warm-up").sum()):
            said.append(f"The warm-up, which is not scored, takes {count(warming, 'row')}.")
        said += runs._record.notes
    return said


def settings(runs: "Runs") -> dict[str, Any]:
    """How the runs were made, and when each period starts and ends."""
    spans = {} if runs._record is None else dict(list(runs._record.rows.groupby("period", observed=True)["time"]))
    periods = {name: f"{times.min()} to {times.max()}".replace(" 00:00:00", "") for name, times in spans.items()}
    return runs.settings | ({"log": runs.log} if runs.log else {}) | periods


def failures(runs: "Runs") -> list[Section]:
    """A section on the failed runs, if there are any."""
    reasons = runs.failures.value_counts().head(10).rename("runs").to_frame()
    return [Section("Failed runs", [Table(reasons, "The commonest reasons.")])] if runs.failed else []


def _dotty(runs: "Runs", ax: "Axes", measure: Any = None, parameters: Any = None) -> None:
    names, measure = shown(runs, parameters), runs.measure(measure)
    dots(grid(ax, runs, names, measure), runs, names, runs.scores[measure])


PLOTS = {"dotty": Plot(_dotty, (7.5, 4.2))}


def page(runs: "Runs") -> Page:
    """A dotty plot for each measure."""
    plot = sized(PLOTS["dotty"], runs)
    figures = [Figure(runs, plot, f"{name} against each parameter.", {"measure": name}) for name in runs.scores]
    sections = [Section("Dotty plots", figures), *failures(runs)]
    return Page("GLUE runs", count(len(runs), "parameter set"), findings(runs), sections, settings(runs))
