"""Prediction bounds through time, a stretch of the record at once, and how well they hold the observations."""

from typing import Any

import numpy as np
import pandas as pd

from residlens import metrics
from residlens.glue import sources
from residlens.glue.quantiles import weighted_quantiles
from residlens.glue.record import CALIBRATION, VALIDATION, GlueRecord
from residlens.progress import progress


def through_time(requests: list[sources.Request], weights: np.ndarray, levels: Any) -> np.ndarray:
    """Weighted quantiles as the record's input rows x levels. ``weights`` follow the requests' runs, end to end."""
    record = requests[0].record
    steps = max(sources.STRETCH_BYTES // (8 * len(weights)), 1)
    found, first = np.full((len(record.rows), len(levels)), np.nan), 0
    with progress("Finding the bounds", len(record.order)) as advance:
        for parts in zip(*(request.stretches(steps) for request in requests if len(request.runs)), strict=True):
            block = parts[0] if len(parts) == 1 else np.hstack(parts)
            found[record.order[first : first + len(block)]] = weighted_quantiles(block.T, weights, levels).T
            first += len(block)
            advance(len(block))
    return found


def coverage(bounds: pd.DataFrame, record: GlueRecord) -> pd.DataFrame:
    """For each period: the shares of observations within, above and below the bounds, and the bounds' mean width."""
    rows = {}
    for period in (CALIBRATION, VALIDATION):
        part = bounds.iloc[record.scored(period)]
        if len(part):
            seen = part["observed"]
            rows[period] = {
                "observations": len(part),
                "coverage": seen.between(part["lower"], part["upper"]).mean(),
                "above": (seen > part["upper"]).mean(),
                "below": (seen < part["lower"]).mean(),
                "width": (part["upper"] - part["lower"]).mean(),
                "outside_every_run": 1 - seen.between(part["lowest"], part["highest"]).mean(),
                "median_nse": metrics.scores(seen, part["median"])["nse"],
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("period")
