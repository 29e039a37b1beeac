"""From a table of reaches to the rows that are learned from, with a count of every row that is not."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.explain.attribution import sample_rows
from residlens.regionalisation.columns import Columns, choose_columns
from residlens.regionalisation.options import Options
from residlens.regionalisation.reaches import Reaches
from residlens.regionalisation.screening import Attribute, screen, target_wants_log, transformed, wants_log

FEWEST_GAUGES = 10
_MOST_UNGAUGED = 2000
_ROUNDING = 1e-12  # of a log that is undone, or of a number that went through a text file


@dataclass(frozen=True, eq=False)
class Gauges:
    """The usable rows. For a trained model and no target, they are a sample of the reaches, and ``y`` is NaN."""

    reaches: Reaches
    columns: Columns
    rows: np.ndarray  # positions among the reaches
    values: pd.DataFrame  # in their own units
    observed: np.ndarray
    training: np.ndarray  # whether the row is within its region's cap
    left_out: dict[str, int]

    @property
    def X(self) -> pd.DataFrame:
        """The predictors as the model takes them."""
        return transformed(self.columns.predictors, self.values)

    @property
    def y(self) -> np.ndarray:
        """The target on the model's scale."""
        return self.columns.target.forward(self.observed)

    @property
    def regions(self) -> np.ndarray:
        return self.reaches.regions[self.rows]

    @property
    def reach(self) -> np.ndarray:
        """A number for each row, which gauges on one reach share."""
        if self.reaches.id is None:
            return np.arange(len(self.rows))
        codes = pd.factorize(self.reaches.table[self.reaches.id].iloc[self.rows])[0]
        return np.where(codes < 0, -1 - np.arange(len(codes)), codes)

    @property
    def index(self) -> pd.Index:
        """The rows' labels in the user's table."""
        return self.reaches.table.index[self.rows]


def choose_gauges(reaches: Reaches, target: str | None, predictors: Any, options: Options) -> Gauges:
    """Screen the rows, sample each region, and settle each column's transform and range."""
    columns = choose_columns(reaches, target, predictors, options)
    values, fault = screen(columns.predictors, reaches.table)
    reason = pd.Series(fault).astype(object).mask(~reaches.matched, "no attributes for its id")
    sound, observed = reason.isna().to_numpy(), np.full(len(reason), np.nan)
    if columns.gauged:
        found, fault = screen([columns.target], reaches.table)
        observed, reason = found.iloc[:, 0].to_numpy(), pd.Series(fault).astype(object).combine_first(reason)
    rows, left_out = np.flatnonzero(reason.isna()), {str(why): int(n) for why, n in reason.value_counts().items()}
    _refuse_too_few(len(rows), left_out, options)
    if not columns.gauged:
        rows = sample_rows(rows, _MOST_UNGAUGED, options.seed)
    training = np.zeros(len(rows), dtype=bool)
    if options.model is None:
        training = _within_cap(reaches.regions[rows], options.per_region, options.seed)
        _refuse_too_few(int(training.sum()), {"beyond per_region": int(np.sum(~training))}, options)
        columns = _settled(columns, values[sound], values.iloc[rows[training]], observed[rows], training, options)
    else:
        columns = _with_spans(columns, getattr(options.model, "spans", {}))
    return Gauges(reaches, columns, rows, values.iloc[rows].reset_index(drop=True), observed[rows], training, left_out)


def _refuse_too_few(usable: int, left_out: dict[str, int], options: Options) -> None:
    needed = FEWEST_GAUGES if options.model is None else 1
    if usable < needed:
        counts = "".join(f" Left out: {why} ({rows:,})." for why, rows in left_out.items() if rows)
        raise ResidlensError(
            f"Only {usable} reaches can be used, and {needed} are needed.{counts} Give more, or leave out the "
            "predictors that have gaps."
        )


def _within_cap(regions: np.ndarray, cap: int | None, seed: int) -> np.ndarray:
    """The cap keeps one region from outweighing the others, so a lone region has none."""
    if cap is None or len(set(regions)) == 1:
        return np.ones(len(regions), dtype=bool)
    draws = pd.Series(np.random.default_rng(seed).random(len(regions)))
    return draws.groupby(regions).rank(method="first").to_numpy() <= cap


def _with_spans(columns: Columns, spans: dict[str, list[float]]) -> Columns:
    """The ranges that a given model was trained over, if it knows them all."""

    def spanned(one: Attribute) -> Attribute:
        low, high = one.back(np.array(spans[one.name], dtype=float))
        return replace(one, low=float(low - _ROUNDING * abs(low)), high=float(high + _ROUNDING * abs(high)))

    if any(one.numeric and one.name not in spans for one in columns.predictors):
        return columns
    return replace(columns, predictors=[spanned(one) if one.numeric else one for one in columns.predictors])


def _settled(
    columns: Columns,
    everywhere: pd.DataFrame,
    trained_on: pd.DataFrame,
    observed: np.ndarray,
    training: np.ndarray,
    options: Options,
) -> Columns:
    def settle(one: Attribute) -> Attribute:
        seen = trained_on[one.name]
        if not one.numeric:
            return replace(one, levels=list(seen.cat.remove_unused_categories().cat.categories))
        # The ungauged reaches have a say, so that a log of our own choosing never costs one its prediction.
        log = wants_log(everywhere[one.name].to_numpy()) if options.log is None else one.log
        return replace(one, log=log, low=float(seen.min()), high=float(seen.max()))

    if np.ptp(observed[training]) == 0:
        raise ResidlensError(f"{columns.target.name!r} is the same at every gauge, so there is nothing to learn.")
    if (trained_on.nunique() < 2).all():
        raise ResidlensError(f"No predictor varies among the gauges. Give others than {listing(trained_on)}.")
    predictors, target = [settle(one) for one in columns.predictors], columns.target
    if options.log is None and observed.min() > 0:
        target = replace(target, log=target_wants_log(observed[training], transformed(predictors, trained_on)))
    return replace(columns, predictors=predictors, target=target)
