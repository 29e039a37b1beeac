"""A diagnosis along time: the series, the contributions, and a typical period of each regime."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, one_of
from residlens.report.diagnosis.drivers import by_error
from residlens.report.series import line, time_axis, time_values
from residlens.report.style import CORRECTED, GREY, INK, OBSERVED, RED, SIMULATED, colour, label, legend_above, panels
from residlens.table.suspect import REPEATED
from residlens.table.times import DAY, YEAR, ticks
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.diagnosis.result import Diagnosis

MOST_STACKED, _MOST_STEPS = 6, 1500
OTHERS = "#BBBBBB"


def chosen_regime(d: "Diagnosis", regime: Any) -> int:
    """The regime asked for, or the one with most squared error."""
    if d.regimes.empty:
        raise ResidlensError("This diagnosis has no regimes to draw. Its findings say why.")
    if regime is not None and regime not in d.regimes.index:
        raise ResidlensError(f"regime must be one of {listing(d.regimes.index)}, not {regime!r}.")
    return by_error(d)[0] if regime is None else int(regime)


def chosen_site(d: "Diagnosis", site: Any) -> str | None:
    """The site asked for, or the worst: by its NSE where sites differ in size, and otherwise by its squared error."""
    if d.site_scores is None:
        return None
    scores = d.site_scores[d.site_scores.index.isin(d.rows["site"].unique())]  # A large folder keeps a sample's rows.
    if site is None and d.mending.scale.relative and scores["nse"].notna().any():
        return scores["nse"].idxmin()
    if site is None:
        return (scores["rmse"] ** 2 * scores["rows"]).idxmax()
    if (name := one_of("site", label_text(site), d.site_scores.index)) not in scores.index:
        raise ResidlensError(f"Site {name!r} is not in the sample, so its rows were not kept. Diagnose it alone.")
    return name


def window(d: "Diagnosis", site: Any = None, start: Any = None, end: Any = None) -> np.ndarray:
    """The positions of one site's rows between two times, in time order."""
    times = d.rows["time"]
    inside = np.ones(len(times), bool) if d.site_scores is None else (d.rows["site"] == chosen_site(d, site)).to_numpy()
    first, last = times.min() if start is None else start, times.max() if end is None else end
    try:
        if d.roles.dated:
            first, last = (_in_zone(pd.Timestamp(time), times.dt.tz) for time in (first, last))
        inside = inside & times.between(first, last).to_numpy()
    except (TypeError, ValueError):
        raise ResidlensError(f"start and end must be times like {times.min()}, not {start!r} and {end!r}.") from None
    if not inside.any():
        raise ResidlensError(
            f"No row lies between {start} and {end}. The record runs from {times.min()} to {times.max()}."
        )
    return np.flatnonzero(inside)[times[inside].argsort().to_numpy()]


def _in_zone(time: pd.Timestamp, zone: Any) -> pd.Timestamp:
    return time.tz_localize(zone) if time.tz is None else time


def series(d: "Diagnosis", ax: "Axes", site: Any = None, start: Any = None, end: Any = None) -> None:
    """Observed, simulated and corrected values, above the residual."""
    rows = d.rows.iloc[window(d, site, start, end)]
    top, bottom = panels(ax, 2, 1, sharex=True, height_ratios=(3, 2))
    _values(d, top, rows)
    _shade_suspect(d, top, chosen_site(d, site), rows["time"], whole=start is None and end is None)
    bottom.axhline(0, color=GREY, linewidth=0.6)
    line(bottom, rows["time"], rows["residual"], color=INK, linewidth=0.7, label="Residual")
    if d.importance.any():
        line(
            top,
            rows["time"],
            rows["simulated"] - rows["predicted"],
            color=CORRECTED,
            linewidth=0.7,
            label="Simulated − predicted residual",
        )
        line(bottom, rows["time"], rows["predicted"], color=CORRECTED, linewidth=0.7, label="Predicted residual")
        legend_above(bottom)
    legend_above(top)
    bottom.set_ylabel(label("Residual", d.roles.unit))
    time_axis(bottom, rows["time"])


def contributions(d: "Diagnosis", ax: "Axes", site: Any = None, start: Any = None, end: Any = None) -> None:
    """Contributions stacked on the baseline, with the residual and its prediction. By default, the fullest stretch."""
    places = window(d, site, start, end)
    if start is None and end is None:
        times = ticks(pd.Index(d.rows["time"].iloc[places]))
        span = 3 * YEAR if d.roles.dated and DAY <= d.roles.step <= 32 * DAY else _MOST_STEPS * d.roles.step
        first = int((np.searchsorted(times, times + span) - np.arange(len(times))).argmax())
        places = places[first : np.searchsorted(times, times[first] + span)]
    _stack(d, ax, places)


def example(d: "Diagnosis", ax: "Axes", regime: Any = None) -> None:
    """A regime's typical period: contributions, the series, and its leading drivers."""
    regime = chosen_regime(d, regime)
    described = d.regimes.loc[regime]
    places = window(d, *described[["example_site", "example_start", "example_end"]])
    rows = d.rows.iloc[places]
    names = [name for name in d.regime_drivers(regime) if name in d.roles.drivers and name not in d.roles.levels]
    top, middle, *below = panels(ax, 2 + len(names), 1, sharex=True, height_ratios=(2.2, 1.4, *[1] * len(names)))
    _stack(d, top, places)
    _values(d, middle, rows)
    middle.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    for name, panel in zip(names, below, strict=True):
        line(panel, rows["time"], d.values[name].iloc[places], color=INK, linewidth=0.8)
        panel.set_title(label(name, d.roles.units.get(name, "")), fontsize=9, pad=2)
    edges, member = _edges(rows["time"]), np.repeat((rows["regime"] == regime).to_numpy(dtype=bool), 2)
    for panel in (top, middle, *below):
        shade = {"color": GREY, "alpha": 0.22, "linewidth": 0, "zorder": 0, "transform": panel.get_xaxis_transform()}
        panel.fill_between(edges, 0, 1, where=member, **shade)  # type: ignore[arg-type]
        panel.set_xlabel("")
    time_axis([middle, *below][-1], rows["time"])


def _values(d: "Diagnosis", ax: "Axes", rows: pd.DataFrame) -> None:
    line(ax, rows["time"], rows["observed"], color=OBSERVED, label="Observed", zorder=3, linewidth=0.8)
    line(ax, rows["time"], rows["simulated"], color=SIMULATED, linewidth=0.9, label="Simulated")
    ax.set_ylabel(label("Value" if str(d.roles.observed).lower() == "observed" else d.roles.observed, d.roles.unit, 20))


def _shade_suspect(d: "Diagnosis", ax: "Axes", site: str | None, times: pd.Series, whole: bool) -> None:
    stretches = d.suspect[(d.suspect["site"] == (site or "")) & (d.suspect["kind"] != REPEATED)]
    for place, one in enumerate(stretches.itertuples()):
        if whole or (one.start <= times.iloc[-1] and one.end >= times.iloc[0]):
            ax.axvspan(
                *time_values([one.start, one.end]),
                color=RED,
                alpha=0.15,
                linewidth=0,
                label=None if place else "Suspect, left out",
            )


def _edges(times: pd.Series) -> np.ndarray:
    """The start and end of each row's bar, in turn. A bar never spans a gap."""
    x = time_values(times)
    steps = np.diff(x) if len(x) > 1 else np.ones(1, dtype=(x - x).dtype)
    half = np.minimum(steps, 2 * np.median(steps)) / 2
    return np.column_stack([x - np.append(half[0], half)[: len(x)], x + np.append(half, half[-1])[: len(x)]]).ravel()


def _stack(d: "Diagnosis", ax: "Axes", places: np.ndarray) -> None:
    from matplotlib.collections import PolyCollection

    rows, parts = d.rows.iloc[places], d.contributions.iloc[places][d.importance.index]
    layers = [
        (label(name, most=22), parts[name], colour(place)) for place, name in enumerate(parts.columns[:MOST_STACKED])
    ]
    if parts.shape[1] > MOST_STACKED:
        layers.append(("Others", parts.iloc[:, MOST_STACKED:].sum(axis=1), OTHERS))
    ends = _edges(rows["time"])
    apart = np.ones(len(ends), bool)  # Only a bar beside a gap comes down to the baseline.
    apart[1:-1] = np.repeat(ends[1:-1:2] != ends[2::2], 2)
    points = np.column_stack([apart[::2], np.ones((len(places), 2), bool), apart[1::2]]).ravel()
    edges = np.repeat(ends, 2)[points]
    ax.xaxis.update_units(edges)
    x, (up, down) = ax.convert_xunits(edges), np.full((2, len(edges)), d.baseline)
    for place, (name, values, shade) in enumerate(layers):
        bars = np.outer(values, [0, 1, 1, 0]).ravel()[points]
        rise, fall = np.maximum(bars, 0), np.minimum(bars, 0)
        up, down = up + rise, down + fall
        # Each lies behind the one before, so only the stack's top and bottom are outlined.
        outline = np.column_stack([np.append(x, x[::-1]), np.append(up, down[::-1])])
        look: dict[str, Any] = {"linewidth": 0, "antialiased": False, "zorder": 1 - place / 100}
        ax.add_collection(PolyCollection([outline], facecolor=shade, label=name, **look))
    ax.axhline(0, color=GREY, linewidth=0.6)
    line(ax, rows["time"], rows["residual"], color=INK, linewidth=0.9, label="Residual")
    line(ax, rows["time"], rows["predicted"], color=INK, linewidth=0.8, linestyle=(0, (2, 2)), label="Predicted")
    ax.set_ylabel(label("Residual", d.roles.unit))
    legend_above(ax, columns=5)
    time_axis(ax, rows["time"])
