"""Forecasts in the quantity's units, and their skill on the later period."""

import numpy as np
import pandas as pd

from residlens.correction.corrector import Corrector
from residlens.correction.forecasting.forecaster import Forecaster
from residlens.correction.forecasting.predictors import Predictors
from residlens.correction.forecasting.targets import Targets
from residlens.correction.holdout import LEVEL
from residlens.correction.sample import Sample
from residlens.stats.scores import score_block

_CENTRAL = np.arange(0.05, 1, 0.1)  # These intervals end at the middles of twenty equal slices of probability.


def forecast_rows(targets: Targets, issued: pd.DataFrame) -> pd.DataFrame:
    """The table that users get, by site, time and horizon."""
    run, target, half = targets.run, issued["target"].to_numpy(), issued["half"].to_numpy()
    rows, residual = targets.rows[target], issued["residual"].to_numpy()
    ends = {"corrected": residual, "lower": residual + half, "upper": residual - half}
    then = np.append(targets.past.record.tick[targets.known], np.nan)[issued["last"]]
    found = pd.DataFrame({"time": run.times[target], "site": run.sites[target], "horizon": issued["horizon"].array})
    found = found.assign(**{name: targets.inputs.restored(rows, values) for name, values in ends.items()})
    return found.assign(
        issued=issued["issued"].array,
        simulated=run.simulated[target],
        observation_age=(run.tick[target] - then) / run.roles.step,
    )


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(["site", "time", "horizon", "issued"], ignore_index=True)


def try_forecasts(
    forecaster: Forecaster, corrector: Corrector, targets: Targets, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The later period's forecasts; and by horizon and method, their scores, each row relative to its site's scale."""
    among = np.unique(np.concatenate([targets.scored(horizon, seed) for horizon in forecaster.updaters]))
    among, predictors = (
        among[targets.run.tick[among] > forecaster.learned_until],
        Predictors(targets, forecaster.earlier_ar1),
    )
    plain = corrector.estimate(Sample.of(targets.inputs, targets.rows[among]))
    issued = forecaster.issue(predictors, among, plain, corrector.half_width(plain, 0.0, LEVEL), LEVEL)
    issued, scores, frames = forecaster.adapted(targets, issued, LEVEL), {}, []
    for horizon, own in issued.groupby("horizon"):
        target, last = own["target"].to_numpy(), own["last"].to_numpy()
        rows, observed, found = targets.rows[target], targets.run.observed[target], forecast_rows(targets, own)
        persistence = np.append(targets.past.record.observed[targets.known], np.nan)[last]
        methods = {
            "uncorrected": found["simulated"],
            "persistence": np.where(last >= 0, persistence, found["simulated"]),
            "AR(1)": targets.inputs.restored(rows, predictors.carried(target, last, forecaster.ar1)),
            "forecast": found["corrected"],
        }
        scale = targets.inputs.divisor[rows]
        values = np.column_stack(list(methods.values())) / scale[:, None]
        table = pd.DataFrame(score_block(["rmse", "mae"], observed / scale, values), list(methods))
        # The CRPS of a single value is its absolute error.
        table = table.assign(ratio=table["rmse"] / (table.loc["AR(1)", "rmse"] or np.nan), crps=table["mae"])
        table.loc["forecast", "crps"] = np.mean(
            _crps(forecaster.updaters[horizon].intervals.scores, targets, own) / scale
        )
        table.loc["forecast", "coverage"] = np.mean((found["lower"] <= observed) & (observed <= found["upper"]))
        scores[horizon] = table
        frames.append(found.assign(observed=observed))
    return in_order(pd.concat(frames)), pd.concat(scores, names=["horizon", "method"]).reset_index()


def _crps(scores: np.ndarray, targets: Targets, issued: pd.DataFrame) -> np.ndarray:
    """Twice the mean quantile loss, over twenty quantiles (Gneiting and Ranjan 2011)."""
    target, residual, half = (issued[name].to_numpy() for name in ("target", "residual", "half"))
    observed, losses = targets.run.observed[target], []
    for level in _CENTRAL:
        reach = half * np.quantile(scores, level) / (np.quantile(scores, LEVEL) or 1.0)
        for way in (-1, 1):
            above = observed - targets.inputs.restored(targets.rows[target], residual - way * reach)
            losses.append(above * ((1 + way * level) / 2 - (above < 0)))
    return 2 * np.mean(losses, axis=0)
