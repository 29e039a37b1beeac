"""Fit Manning's n to gaugings, and score synthetic curves against recorded ones."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens import metrics
from residlens.errors import ResidlensError, listing, one_of
from residlens.models.rating.manning import Section
from residlens.models.rating.result import RatingCurves
from residlens.table.columns import as_frame, find_column, how_to_give, matching, names_labels, words
from residlens.table.ids import id_column, id_text
from residlens.table.values import measurements

_METRES = {"si": 1.0, "us": 0.3048}
_PLACES = {"site", "siteid", "station", "staid", "stn", "gauge", "gage", "reach", "reachcode", "feature", "featureid"}


def fit_roughness(gaugings: Any, *, constant: float | None = None, **options: Any) -> RatingCurves:
    """The n of each reach that gives the least squared error in flow, and so the lowest nRMSE.

    With u the flow at n = 1, Q = u / n is linear in 1 / n, so n = sum(u²) / sum(u Q) over the reach's gaugings.
    The options are those of ``score_curves``.
    """
    points, reaches, left_out = _points(gaugings, **options)
    products = points.assign(square=points["unit"] ** 2, product=points["unit"] * points["recorded"])
    sums = products.groupby("id")[["square", "product"]].sum()
    n = sums["square"] / sums["product"].where(sums["product"] > 0)
    return _scored(points, n.reindex(reaches), constant, left_out, fitted=True)


def score_curves(curves: Any, n: Any, *, constant: float | None = None, **options: Any) -> RatingCurves:
    """Each reach's max-min nRMSE against its recorded curve, with its own ``n`` and with one ``constant`` n.

    nRMSE is 100 RMSE / (largest - smallest recorded flow).

    Args:
        curves: A data frame with a row for each recorded point.
        n: One number; a Series or mapping by id; or the name of a column of ``curves``.
        constant: By default, the median of the reaches' n.
        id, stage, flow: The columns, where they are not ``comid`` or ``id``, ``stage`` and ``flow``.
        units: "us" where stage and flow are in feet and cubic feet a second. All else is always in metres.
        bank: The depth above which points are left out.
        hydraulics: A table of the channel's shape by stage, and by id if it has one.
        slope, width, datum, ...: The quantities of ``rating_curve`` that are not columns.
    """
    points, reaches, left_out = _points(curves, **options)
    if isinstance(n, str):
        table = as_frame(curves)
        values = measurements(table[find_column(table, n, "n")], n, [])
        n = pd.Series(values).groupby(_ids(table, options.get("id")).array).median()
    if isinstance(n, Real):
        n = pd.Series(float(n), index=reaches)
    if not isinstance(n, pd.Series | Mapping):
        raise ResidlensError(f"n must be a number, a column's name, or a Series by id, not a {type(n).__name__}.")
    n = pd.Series(n)
    n = pd.Series(measurements(n, "n", []), index=id_text(n.index.to_series()).array)
    if n.index.has_duplicates or not n.index.isin(reaches).any():
        raise ResidlensError(f"n must be labelled by the curves' ids, such as {reaches[0]!r}, and by each only once.")
    return _scored(points, n.where(n > 0).reindex(reaches), constant, left_out, fitted=False)


def _ids(table: pd.DataFrame, id: str | None) -> pd.Series:
    name = id_column(table, id)
    for column in table.columns if name is None else []:
        if names_labels(column) and _PLACES & {*words(column)} and table[column].nunique() > 1:
            raise ResidlensError(
                f"Column {column!r} names several places, such as {listing(table[column].dropna().unique()[:2])}. Give "
                f"{how_to_give('id', column)} to treat each by itself, or drop the column if they are one reach."
            )
    return id_text(table[name] if name else pd.Series("1", index=table.index))


def _points(
    table: Any,
    *,
    id: str | None = None,
    stage: str | None = None,
    flow: str = "flow",
    units: str = "si",
    bank: float | None = None,
    hydraulics: Any = None,
    **given: float | None,
) -> tuple[pd.DataFrame, pd.Index, dict[str, int]]:
    """The usable points with their flow at n = 1, every reach's id, and the count of the other points by reason."""
    table, metres = as_frame(table), _METRES[one_of("units", units, _METRES)]
    if not (bank is None or (isinstance(bank, Real) and bank > 0)):
        raise ResidlensError(f"bank must be a depth in metres above the datum, not {bank!r}.")
    stages = np.full(len(table), np.nan)
    if stage is not None or matching(table.columns, "stage"):
        stage = find_column(table, stage or "stage", "stage")
        stages = metres * measurements(table[stage], stage, [])
        table = table.assign(stage=stages)
    section = Section(table, {name: value for name, value in given.items() if value is not None})
    recorded = metres**3 * measurements(table[find_column(table, flow, "flow")], flow, [])
    ids, unit = _ids(table, id), section.unit_flow(hydraulics, id)
    faults = {
        "no id": ids.isna().to_numpy(),
        "the flow is missing or negative": ~(recorded >= 0),
        "above the bank": np.zeros(len(table), dtype=bool) if bank is None else section.depth() > bank,
        "the stage, slope or shape is missing, impossible or beyond the hydraulics": np.isnan(unit),
    }
    reason = pd.Series(np.select(list(faults.values()), list(faults), ""))
    left_out = {str(why): int(rows) for why, rows in reason[reason != ""].value_counts().items()}
    if reason.ne("").all():
        counts = "; ".join(f"{why} ({rows:,})" for why, rows in left_out.items())
        raise ResidlensError(f"No point can be used: {counts}. Check the columns and their units.")
    points = pd.DataFrame({"id": ids.array, "stage": stages, "recorded": recorded, "unit": unit}, index=table.index)
    return points[reason.eq("").to_numpy()], pd.Index(ids.dropna().unique(), name="id"), left_out


def _scored(points: pd.DataFrame, n: pd.Series, constant: Any, left_out: dict[str, int], fitted: bool) -> RatingCurves:
    if not (constant is None or (isinstance(constant, Real) and 0 < float(constant) < np.inf)):
        raise ResidlensError(f"constant must be a positive Manning's n, such as 0.05, not {constant!r}.")
    constant = float(n.dropna().median() if constant is None else constant)
    flows = {"synthetic": points["unit"].to_numpy() / n[points["id"]].to_numpy(), "constant": points["unit"] / constant}
    points = points.drop(columns="unit").assign(**{name: np.asarray(values) for name, values in flows.items()})
    values, rows_of = points[["recorded", *flows]].to_numpy(), points.groupby("id").indices
    scores = [_score(one, *values[rows_of.get(reach, [])].T) for reach, one in n.items()]
    reaches = pd.DataFrame(scores, columns=["points", "n", "nrmse", "constant_nrmse", "reason"])
    reaches.insert(0, "id", n.index.array)
    return RatingCurves(reaches.astype({"reason": "string"}), points, constant, fitted, left_out)


def _score(n: float, recorded: np.ndarray, synthetic: np.ndarray, constant: np.ndarray) -> tuple[Any, ...]:
    if not len(recorded) or np.isnan(n) or np.ptp(recorded) == 0:
        reason = "there is no value of n" if np.isnan(n) else "the recorded flow is constant"
        reason = reason if len(recorded) else "no point can be used"
        return len(recorded), n, np.nan, np.nan, reason
    return len(recorded), n, metrics.nrmse(recorded, synthetic), metrics.nrmse(recorded, constant), None
