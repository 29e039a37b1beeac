"""How the error varies with each leading driver."""

import numpy as np
import pandas as pd

from residlens.clusters.timing import are_places
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.regimes import telling_past
from residlens.explain import importance_of
from residlens.explain.attribution import sample_rows
from residlens.features.inputs import Inputs

COLUMNS = ["driver", "against", "value", "level", "rows", "contribution", "low", "high", "residual"]
_POSITIONS: dict[str | None, str] = {"hour": "hour of the day", "season": "day of the year"}
_MOST_DRIVERS, _MOST_ROWS, _BINS = 12, 50_000, 16


def effect_curves(
    inputs: Inputs, fit: Fit, values: pd.DataFrame, volumes: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For bins of each driver: its mean contribution, the middle 80% of that, and the mean residual less the baseline.

    A driver that acts with a delay is binned by the lag or window that its contribution follows, named in ``against``.
    The second table has each bin's means of ``volumes``.
    """
    rows, importance = sample_rows(np.arange(len(values)), _MOST_ROWS, 0), importance_of(fit.contributions)
    residual, curves = inputs.run.residual[inputs.run.paired[rows]] - fit.baseline, []
    for name in importance.index[importance > 0][:_MOST_DRIVERS]:
        past = telling_past(inputs, fit, name, rows) if name in inputs.values else None
        along = values[name].iloc[rows].reset_index(drop=True) if past is None else past
        sizes = pd.DataFrame({"contribution": fit.contributions[name].to_numpy()[rows], "residual": residual})
        sizes = sizes.join(volumes.iloc[rows].reset_index(drop=True))
        cycle = None if name in inputs.run.drivers else inputs.coding.cycles.get(name)
        curves.append(_curve(along, sizes).assign(driver=name, against=_POSITIONS.get(cycle, along.name)))
    found = pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=[*COLUMNS, *volumes])
    return found[COLUMNS], found[volumes.columns]


def _curve(along: pd.Series, sizes: pd.DataFrame) -> pd.DataFrame:
    if along.dtype.kind not in "iuf":
        numbers = pd.to_numeric(along.astype(object), errors="coerce")
        along = numbers if are_places(pd.Index(along.dropna().unique()).astype(str)) else along.astype("category")
    numeric = along.dtype.kind in "iuf"
    bins = along
    if numeric and along.nunique() > 2 * _BINS:
        # Equal counts, with finer bins in the tails, where floods and heat waves are.
        tails = [0.01, 0.03, 0.97, 0.99] if len(along) >= 1000 else []
        edges = along.quantile(sorted([*tails, *np.arange(1, _BINS) / _BINS])).unique()
        bins = pd.Series(np.searchsorted(edges, along)).where(along.notna())
    groups = sizes.groupby(bins, observed=True, dropna=False)
    curve = groups.mean().assign(
        rows=groups.size(), low=groups["contribution"].quantile(0.1), high=groups["contribution"].quantile(0.9)
    )
    levels = ["missing" if pd.isna(level) else "" if numeric else str(level) for level in curve.index]
    return curve.assign(value=along.groupby(bins, dropna=False).median() if numeric else np.nan, level=levels)
