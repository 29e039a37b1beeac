"""Applying a correction to new rows, a chunk at a time. A site's values depend on its own rows alone."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.correction.corrector import Estimate
from residlens.correction.design import Inputs
from residlens.correction.forecasting.archive import Archive
from residlens.correction.forecasting.predictors import Predictors
from residlens.correction.forecasting.skill import forecast_rows, in_order
from residlens.correction.forecasting.targets import Targets
from residlens.correction.sample import Sample
from residlens.errors import ResidlensError
from residlens.progress import progress
from residlens.table.attributes import by_site, with_attributes
from residlens.table.columns import as_frame, matching
from residlens.table.contract import conform

if TYPE_CHECKING:
    from residlens.correction.result import Correction

FLAGS = ("out_of_range", "new_site", "missing_input", "short_history")
_UNSETTLED = 0.5  # how much wider a corrected interval is on a new site's first row
_CELLS = 2**21  # in a chunk's inputs


def predict(result: "Correction", table: Any, level: float, attributes: Any) -> pd.DataFrame:
    """A row for each of ``table``."""
    table = as_frame(table)
    # The observations are dropped, so that not even a fault in them can matter.
    targets = _targets(result, table.drop(columns=matching(table.columns, result.roles.observed)), attributes)
    inputs, run, sites = targets.inputs, targets.run, result.corrector.committee.sites
    values = {name: np.full(len(table), np.nan) for name in ("corrected", "lower", "upper")}
    flags = {name: np.full(len(table), name == "missing_input") for name in FLAGS}
    names, texts, codes = np.array([*inputs.record.names, str(run.roles.site)]), {"": 0}, np.zeros(len(table), np.int32)
    for among, found, half, outside, missing in _estimates(result, targets, level, "Correcting"):
        rows, places = targets.rows[among], run.order[among]
        for name, way in zip(values, (0, 1, -1), strict=True):
            values[name][places] = inputs.restored(rows, found.correction + (way and way * half))
        outside = np.column_stack([outside, sites.past_the_ends(found.sample.place)])
        strange = outside.any(axis=1)
        raised = strange, found.sample.site < 0, missing, found.imputed & ~missing
        for name, flag in zip(FLAGS, raised, strict=True):
            flags[name][places] = flag
        kinds, kind = np.unique(outside[strange], axis=0, return_inverse=True)
        numbers = [texts.setdefault(", ".join(names[one]), len(texts)) for one in kinds]
        codes[places[strange]] = np.array(numbers, int)[kind.ravel()]
    which = {"out_of_range_columns": pd.Index(list(texts)).array.take(codes)}
    return pd.DataFrame(values | flags | which, index=run.labels, copy=False)


def forecast(result: "Correction", table: Any, level: float, latest: bool, attributes: Any) -> pd.DataFrame:
    """A row for each site, time and horizon."""
    if (forecaster := result.forecaster) is None:
        raise ResidlensError("This corrector has no horizons. Fit it with horizons=[1, 3, 7] (--horizons 1,3,7).")
    table = as_frame(table)
    for role, name in (("observations", result.roles.observed), ("issue times", result.issued)):
        if name and not matching(table.columns, name):
            raise ResidlensError(f"The table lacks {name!r}, the {role}. A forecast needs that column, even if empty.")
    targets = _targets(result, table, attributes)
    predictors, frames, missing = Predictors(targets, forecaster.earlier_ar1), [], np.zeros(len(targets.rows), bool)
    for among, found, half, _, lacking in _estimates(result, targets, level, "Forecasting"):
        missing[among] = lacking
        frames.append(forecaster.issue(predictors, among, found, half, level))
    issued = forecaster.adapted(targets, pd.concat(frames, ignore_index=True), level)
    rows = forecast_rows(targets, issued).assign(missing_input=missing[issued["target"]])
    return in_order(_latest(rows, targets) if latest else rows)


def _latest(rows: pd.DataFrame, targets: Targets) -> pd.DataFrame:
    """An archive's last issue at each site; or for each time after a site's last observation, its one best forecast."""
    if targets.issued is not None:
        return rows[rows["issued"] == rows.groupby("site", observed=True)["issued"].transform("max")]
    run = targets.run
    ahead = rows.groupby("site", observed=True)["time"].rank(method="dense").to_numpy()
    seen = pd.Series(np.isfinite(run.observed)).groupby(run.site)
    last = (seen.cumcount() + 1).where(np.isfinite(run.observed), 0).groupby(run.site).max().to_numpy()
    rows = rows[ahead > last[rows["site"].cat.codes]]
    # Of the forecasts that see the last observation, the one that was issued first.
    rows = rows.sort_values(["observation_age", "horizon"], ascending=[True, False]).drop_duplicates(["site", "time"])
    # A lead that was not learned takes a shorter horizon's forecast, but is issued at that observation like the rest.
    age = rows["observation_age"]
    longer, since = age > rows["horizon"] + 0.5, age.fillna(0) * run.roles.step
    then = rows["time"] - (pd.to_timedelta(since, unit="s").dt.round("ms") if run.roles.dated else since)
    changed = {"issued": then, "horizon": age.round()}
    return rows.assign(
        **{name: new.where(longer, rows[name]).astype(rows[name].dtype) for name, new in changed.items()}
    )


def _targets(result: "Correction", table: pd.DataFrame, attributes: Any) -> Targets:
    roles = result.roles
    table = with_attributes(table, None if attributes is None else by_site(attributes, roles.site), roles.site)
    table = with_attributes(table, result.attributes, roles.site)
    archive = None
    if issued := result.issued and matching(table.columns, result.issued):
        time = roles.time if matching(table.columns, roles.time or "") else None
        archive = Archive(table, issued[0], time, roles.site, roles.observed)
    run = conform(archive.past() if archive else table, roles)
    record, rows = result.record.continued(run)
    inputs = Inputs(result.design, record)
    if archive:
        return archive.targets(roles, inputs)
    return Targets.continuous(replace(run, drivers=pd.DataFrame()), inputs, rows)


def _estimates(
    result: "Correction", targets: Targets, level: float, label: str
) -> Iterator[tuple[np.ndarray, Estimate, np.ndarray, np.ndarray, np.ndarray]]:
    """For each chunk: its targets, their estimate and half-widths, the columns out of range, and missing inputs."""
    design, total = result.design, len(targets.rows)
    size = max(_CELLS // max(len(design.features), len(design.low)), 1)
    with progress(label, total) as advance:
        for start in range(0, total, size):
            among = np.arange(start, min(start + size, total))
            sample = Sample.of(targets.inputs, targets.rows[among])
            outside, beyond, missing = targets.inputs.novelty(targets.rows[among], design.low, design.high)
            strength = result.regional.blend.strength if result.regional else result.strength
            unsettled = strength * targets.inputs.unsettled(targets.rows[among])
            found, half = _estimate(result, sample, beyond + _UNSETTLED * unsettled, level)
            yield among, replace(found, imputed=found.imputed | (unsettled > 0)), half, outside, missing
            advance(len(among))


def _estimate(result: "Correction", sample: Sample, beyond: np.ndarray, level: float) -> tuple[Estimate, np.ndarray]:
    """New sites go to the regional corrector, if there is one."""
    new = (sample.site < 0) & (result.regional is not None)
    parts, halves = [], []
    for rows, corrector in ((~new, result.corrector), (new, result.regional)):
        if corrector and rows.any():
            own = sample if rows.all() else sample[rows]
            parts.append(corrector.estimate(own if corrector is result.corrector else own.pooled()))
            halves.append(corrector.half_width(parts[-1], beyond[rows], level))
    if not new.any():
        return parts[0], halves[0]
    order = np.argsort(np.argsort(new, kind="stable"))
    names = [one.name for one in fields(Estimate) if one.name != "sample"]
    joined = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names}
    filled = replace(sample, X=np.concatenate([part.sample.X for part in parts])[order])
    return Estimate(filled, **joined), np.concatenate(halves)[order]
