"""Gather the steps' outcomes into the tables of a result."""

from typing import Any

import numpy as np
import pandas as pd

from residlens import metrics
from residlens.errors import ResidlensError
from residlens.models.rating.result import RatingCurves
from residlens.models.rating.scoring import score_curves
from residlens.regionalisation.gauges import Gauges
from residlens.regionalisation.options import Options
from residlens.regionalisation.patterns import Errors, Patterns, explained_rows
from residlens.regionalisation.prediction import Transfer
from residlens.regionalisation.result import Regionalisation
from residlens.regionalisation.training import Trained
from residlens.table.columns import as_frame, find_column, matching
from residlens.table.ids import id_text

_SCORES = ["reaches", "bias", "rmse", "skill", "nrmse"]
_BIAS_LEVEL = 0.01
_SMALLEST_BIAS = 0.25  # of the RMSE


def assemble(
    gauges: Gauges,
    trained: Trained,
    patterns: Patterns,
    errors: Errors,
    options: Options,
    *,
    curves: Any,
    **rating: Any,
) -> Regionalisation:
    """The result. ``rating`` holds the options of ``score_curves``."""
    columns, explained, scores = gauges.columns, patterns.explanation, _scores(gauges, trained)
    transfer = Transfer(gauges.reaches.id, columns.target, columns.predictors, trained.surface)
    table = _by_gauge(gauges, trained, options)
    return Regionalisation(
        target=columns.target.name,
        predictors=[one.name for one in columns.predictors],
        logged=[one.name for one in (columns.target, *columns.predictors) if one.log],
        validation=trained.scheme.kind if trained.scheme else None,
        skill=float(scores["skill"].iloc[0]) if len(scores) else np.nan,
        scores=scores,
        region_scores=_by_region(gauges, trained),
        gauges=table,
        trials=trained.trials,
        contributions=explained.contributions,
        baseline=explained.baseline,
        importance=explained.importance,
        clusters=patterns.clustering.labels if patterns.clustering else None,
        regimes=patterns.regimes,
        structured=errors.patterns is not None,
        p_value=errors.p_value,
        error_skill=errors.skill,
        patterns=patterns,
        errors=errors.patterns,
        curves=None if curves is None else _on_curves(gauges, table, transfer, curves, **rating),
        settings=_settings(gauges, trained, options),
        set_aside=columns.set_aside,
        left_out=gauges.left_out,
        notes=[*gauges.reaches.notes, *explained.notes],
        transfer=transfer,
    )


def _by_gauge(gauges: Gauges, trained: Trained, options: Options) -> pd.DataFrame:
    reaches, back = gauges.reaches, gauges.columns.target.back
    ids = {} if reaches.id is None else {"id": reaches.table[reaches.id].array[gauges.rows]}
    columns = {
        "region": gauges.regions,
        "observed": gauges.observed,
        "predicted": back(trained.fitted),
        "held_out": back(trained.unseen),
        "residual": trained.unseen - gauges.y,
        "training": gauges.training,
        "explained": np.isin(np.arange(len(gauges.rows)), explained_rows(gauges, trained, options.seed)),
    }
    return pd.DataFrame(ids | columns, index=gauges.index)


def _score(gauges: Gauges, predicted: np.ndarray, rows: np.ndarray) -> dict[str, float]:
    """nRMSE is in the target's units, as Johnson et al. (2021) have it. The rest are on the model's scale."""
    rows = rows & np.isfinite(predicted - gauges.y)
    y, observed, predicted = gauges.y[rows], gauges.observed[rows], predicted[rows]
    found: dict[str, float] = {"reaches": len(y)}
    if len(y):
        found |= {"bias": metrics.bias(y, predicted), "rmse": metrics.rmse(y, predicted)}
    if len(y) and np.ptp(y) > 0:
        found["skill"] = metrics.nse(y, predicted)
        found["nrmse"] = metrics.nrmse(observed, gauges.columns.target.back(predicted))
    return found


def _scores(gauges: Gauges, trained: Trained) -> pd.DataFrame:
    within, scheme, rows = gauges.training, trained.scheme, {}
    if scheme is None and gauges.columns.gauged:
        rows["given model"] = _score(gauges, trained.fitted, ~within)
    elif scheme is not None:
        rows["held out"] = _score(gauges, trained.unseen, within)
        own = {"rmse": trained.estimate, "skill": 1 - trained.estimate**2 / gauges.y[within].var()}
        if scheme.kind == "optimism":
            rows["optimism bootstrap"] = own | {"reaches": int(within.sum())}
        else:
            rows["held out"] |= own  # over every repeat
        if not within.all():
            rows["beyond the cap"] = _score(gauges, trained.unseen, ~within)
        rows["fitted"] = _score(gauges, trained.fitted, within)
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="rows"), columns=_SCORES)


def _by_region(gauges: Gauges, trained: Trained) -> pd.DataFrame:
    regions = gauges.regions
    names = sorted(set(regions)) if gauges.columns.gauged else []
    scores = [_score(gauges, trained.unseen, regions == name) for name in names]
    table = pd.DataFrame(scores, index=pd.Index(names, name="region"), columns=_SCORES)
    training = pd.Series(gauges.training).groupby(regions).sum().reindex(names)
    return table.assign(training=training, biased=_biased(gauges, trained).reindex(names, fill_value=False))


def _biased(gauges: Gauges, trained: Trained) -> pd.Series:
    """Whether each region's mean error is clear, and large enough to matter.

    Student's t = mean / standard error, over the region's reaches. Its two-sided p is multiplied by the number of
    regions (Bonferroni).
    """
    from scipy.special import stdtr

    residual = pd.Series(trained.unseen - gauges.y).groupby([gauges.regions, gauges.reach]).mean().dropna()
    errors = residual.groupby(level=0).agg(["mean", "sem", "size"])
    p_value = 2 * len(errors) * stdtr(errors["size"] - 1, -errors["mean"].abs() / errors["sem"])
    least = max(_SMALLEST_BIAS * np.sqrt((residual**2).mean()), 1e-9 * np.abs(gauges.y).max())
    return (p_value < _BIAS_LEVEL) & (errors["mean"].abs() > least)


def _on_curves(
    gauges: Gauges, table: pd.DataFrame, transfer: Transfer, curves: Any, *, constant: Any, hydraulics: Any
) -> RatingCurves:
    """A gauge is scored with its held-out value, so that no curve is scored with an n that was learned from it."""
    reaches, name = gauges.reaches.table, transfer.id
    if name is None:
        raise ResidlensError("Curves are matched to reaches by id. Name its column with id= (--id).")
    first = ~reaches[name].duplicated().to_numpy() & reaches[name].notna().to_numpy()
    by_id, curves = reaches[first].set_index(name, drop=False), as_frame(curves)
    n = transfer.apply(by_id)[transfer.target.name]
    held_out = table.groupby("id")["held_out"].first()
    n[held_out.index] = held_out
    ids = id_text(curves[find_column(curves, name, "id")])
    for column in ("slope", "lengthkm"):
        if (own := matching(by_id.columns, column)) and not matching(curves.columns, column):
            curves = curves.assign(**{column: by_id[own[0]].reindex(ids).array})
    if constant is None and gauges.columns.gauged:
        constant = float(np.median(gauges.observed))
    return score_curves(curves, n, id=name, constant=constant, hydraulics=hydraulics)


def _settings(gauges: Gauges, trained: Trained, options: Options) -> dict[str, Any]:
    source = next((one for one in (options.model, options.learner) if one is not None), "xgboost")
    name = source if isinstance(source, str) else type(source).__name__
    settings: dict[str, Any] = {"learner": "gbm" if options.gbm else name}
    if trained.scheme is not None:
        repeats = len(trained.scheme.folds) // trained.scheme.per_repeat
        settings |= {"method": options.method, "preset": "paper" if options.paper else None}
        settings |= {"folds": trained.scheme.per_repeat, "repeats": repeats, "per_region": options.per_region}
    if trained.trials is not None:
        settings |= trained.settings | {"trials": options.trials, "ranges": options.ranges}
    variables = (gauges.columns.target, *gauges.columns.predictors)
    above = {one.name: one.above for one in variables if np.isfinite(one.above)}
    return settings | {"above": above, "region": gauges.reaches.region, "seed": options.seed}
