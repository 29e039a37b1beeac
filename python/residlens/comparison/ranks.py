"""Rank any number of simulations in groups of rows, and find the error that they all share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.sums import ErrorSums
from residlens.stats.blocks import leaving_out, pseudovalues
from residlens.stats.margin import margins

Summed = Iterable[tuple[Any, ErrorSums | None, float]]  # each group's name, sums, and chance of a false verdict
_COLUMNS = ["rank", "rows", "rmse", "change", "lower", "upper", "verdict", "bias"]
SHARED = ["rows", "outside", "share", "verdict", "bias", "pbias"]


def rank_table(kind: str, groups: Summed, models: list[str]) -> pd.DataFrame:
    """Each group's models, best first, with each one's RMSE over the best's.

    The best is not known beforehand, so the chance of a false verdict is spread over every pair of models.
    """
    found = []
    for name, sums, alpha in groups:
        if sums is not None:
            rmse, bias = sums.rmse, sums.bias
            order = np.argsort(rmse, kind="stable")
            changes, verdicts = sums.changes(np.full(len(order) - 1, order[0]), order[1:], alpha / _pairs(models))
            verdicts = np.array(["best", *np.where(verdicts == "unchanged", "best", verdicts)])
            changes, ranks = np.vstack([np.zeros(3), changes]), 1 + np.searchsorted(rmse[order], rmse[order])
            for model, rank, change, verdict in zip(order, ranks, changes, verdicts.tolist(), strict=True):
                rank = 1 if verdict == "best" else rank
                found.append((name, models[model], rank, sums.count, rmse[model], *change, verdict, bias[model]))
    numbers = {name: "int64" if name in ("rank", "rows") else "float64" for name in _COLUMNS if name != "verdict"}
    return pd.DataFrame(found, columns=[kind, "model", *_COLUMNS]).astype(numbers).set_index([kind, "model"])


def _pairs(models: list[str]) -> int:
    return len(models) * (len(models) - 1) // 2


def pair_table(sums: ErrorSums, alpha: float, models: list[str]) -> pd.DataFrame:
    """Every pair's change in RMSE, from the model that ranks higher to the other. The intervals hold together."""
    ahead, behind = np.argsort(sums.rmse, kind="stable")[np.array(np.triu_indices(len(models), 1))]
    changes, verdicts = sums.changes(ahead, behind, alpha / _pairs(models))
    index = pd.MultiIndex.from_arrays([np.array(models)[ahead], np.array(models)[behind]], names=["ahead", "behind"])
    return pd.DataFrame(changes, index, ["change", "lower", "upper"]).assign(verdict=verdicts)


def with_rank_bounds(ranking: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Add the best and the worst rank that each model could truly hold: those that surely beat it come before."""
    sure = pairs.index[pairs["verdict"] == "worse"].to_frame(index=False)
    beaten_by, beats = (sure[side].value_counts().reindex(ranking.index, fill_value=0) for side in ("behind", "ahead"))
    return ranking.assign(best_rank=1 + beaten_by, worst_rank=len(ranking) - beats)


def winners(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """For each group of each rank table: the best model, the next, and whether every other is surely worse."""
    found = []
    for kind, table in tables.items():
        models = table.index.get_level_values("model")
        for start in range(0, len(table), size := max(models.nunique(), 1)):
            others = table.iloc[start + 1 : start + size]
            name, clear = others.index[0][0], bool((others["verdict"] == "worse").all())
            found.append((kind, str(name), *models[start : start + 2], others["change"].iloc[0], clear))
    frame = pd.DataFrame(found, columns=["scope", "group", "best", "next", "change", "clear"])
    return frame.set_index(["scope", "group"])


def shared_error(sums: ErrorSums, alpha: float) -> tuple[Any, ...]:
    """The ``SHARED`` columns: the error that no choice among the models would remove.

    A shared bias needs every model's to be sure, so that it needs no further allowance.
    """
    block_sums = sums.blocks.sums(np.column_stack([sums.rows_by_time, sums.errors_by_time.T]), sums.times)
    totals = np.column_stack([sums.outside[:, 1], sums.observed]), sums.squares.sum(axis=2), sums.errors
    amounts, squares, errors = totals if sums.relative else (part.sum(axis=0, keepdims=True) for part in totals)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = leaving_out(block_sums[1:]) / leaving_out(block_sums[0])
        sure = np.abs(means[:, 0]) > margins(pseudovalues(means), sums.blocks, alpha, sums.memory)
        share = np.median(np.nan_to_num(amounts[:, 0] / squares.min(axis=1)))
        pbias = np.median(np.nan_to_num(100 * errors / amounts[:, 1:], posinf=np.inf, neginf=-np.inf), axis=0)
    bias, signs = sums.bias, np.sign([*means[:, 0], *sums.bias])
    agreed = sure.all() and np.ptp(signs) == 0
    least = [values[np.abs(values).argmin()] if np.ptp(np.sign(values)) == 0 else 0.0 for values in (bias, pbias)]
    verdict = ("too high" if signs[0] > 0 else "too low") if agreed else "unclear"
    return sums.count, sums.outside[:, 0].sum() / sums.count, share, verdict, *least
