"""Which columns are the target and the predictors, and which of their values are impossible."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.explain.stages import variables
from residlens.regionalisation.options import Options
from residlens.regionalisation.reaches import Reaches
from residlens.regionalisation.screening import Attribute, learn_attribute
from residlens.table.columns import find_column, how_to_give, matching, names_labels, plain_name
from residlens.table.drivers import driver_values, leaks, unusable
from residlens.table.values import measurements

# NHDPlus writes a slope of 1e-5 for every flatter or uphill reach. Elsewhere a small slope is a slope, so these apply
# only to a table that has one of NHDPlus's own column names.
NHDPLUS_ABOVE = {"slope": 1e-5} | dict.fromkeys(
    ("pathlength", "lengthkm", "arbolatesu", "n", "roughness", "optimized_roughness"), 0.0
)
_NHDPLUS_NAMES = {"comid", "reachcode", "arbolatesu", "pathlength"}
_MOST_GAPS = 0.25
_MOST = 0.5


@dataclass(frozen=True, eq=False)
class Columns:
    """``gauged`` is False where a trained model comes with no target values."""

    target: Attribute
    predictors: list[Attribute]
    gauged: bool
    set_aside: dict[str, str]


def choose_columns(reaches: Reaches, target: str | None, predictors: Any, options: Options) -> Columns:
    """Find the columns, and apply what the user has stated of their logs and bounds."""
    table, set_aside = reaches.table, {}
    if target is None and options.model is None:
        raise ResidlensError(f"Name the parameter to learn with {how_to_give('target')}, from {listing(table, 30)}.")
    gauged = options.model is None or (target is not None and bool(matching(table.columns, target)))
    target = find_column(table, str(target), "target") if gauged else str(target or "predicted")
    observed = measurements(table[target], target, []) if gauged else np.full(len(table), np.nan)
    if options.model is not None:
        names = _of_model(options.model, predictors, table.columns)
    elif predictors is None:
        set_aside = {name: why for name in table if name != target and (why := _unfit(reaches, name, observed))}
        names = [name for name in table if name not in (target, *set_aside)]
    else:
        names = list(dict.fromkeys(find_column(table, str(name), "predictors") for name in np.ravel(predictors)))
        for name in names:
            if why := "it is the target" if name == target else _useless(table[name], name, observed):
                raise ResidlensError(f"Column {name!r} cannot be a predictor: {why}. Leave it out of predictors.")
    if not names:
        reasons = "".join(f" {name!r} was set aside: {why}." for name, why in set_aside.items())
        raise ResidlensError(f"There is no usable predictor.{reasons} Give attributes such as slope or area.")

    bounds = _bounds(table, [target, *names], options.above)
    learned = [learn_attribute(table[target], target, bounds[target]) if gauged else Attribute(target)]
    learned[0] = replace(learned[0], numeric=True)
    learned += [learn_attribute(table[find_column(table, name, "predictors")], name, bounds[name]) for name in names]
    first, *others = _with_stated_logs(learned, options.log)
    return Columns(first, others, gauged, set_aside)


def _of_model(model: Any, predictors: Any, columns: pd.Index) -> list[str]:
    if not hasattr(model, "predict"):
        raise ResidlensError(
            f"model must be a trained model or the path of an .rds file, not a {type(model).__name__}."
        )
    own = variables(model, columns)
    given = None if predictors is None else [str(name) for name in np.ravel(predictors)]
    if own is None and given is None:
        raise ResidlensError("The model does not know its columns' names. Give predictors=, in the order of training.")
    if own and given and {*map(plain_name, own)} != {*map(plain_name, given)}:
        raise ResidlensError(f"The model was trained on {listing(own)}, not {listing(given)}. Leave out predictors=.")
    return own or given or []


def _useless(column: pd.Series, name: str, observed: np.ndarray) -> str | None:
    if column.dtype.kind in "mMc":
        return f"it holds {column.dtype} values"
    values = driver_values(column, name, [])
    if why := unusable(values):
        return why
    return "it is a copy of the target" if leaks(values, observed, np.full(len(observed), np.nan)) else None


def _unfit(reaches: Reaches, name: str, observed: np.ndarray) -> str | None:
    """Why a column is no predictor unless it is named."""
    if name in (reaches.id, reaches.region) or names_labels(name):
        return "it is a label"
    if why := _useless(reaches.table[name], name, observed):
        return why
    if name in reaches.local and np.isfinite(observed).mean() > _MOST:
        return "it is not among the attributes, so the ungauged reaches lack it"
    gaps = pd.isna(driver_values(reaches.table[name], name, []))
    if (share := gaps[reaches.matched].mean()) > _MOST:
        return f"{share:.0%} of the reaches lack it"
    gaps = gaps[np.isfinite(observed) & reaches.matched]
    return f"{gaps.mean():.0%} of the gauges lack it" if gaps.sum() > _MOST_GAPS * len(gaps) else None


def _bounds(table: pd.DataFrame, names: list[str], above: dict[str, float] | None) -> dict[str, float]:
    if above is not None:
        return dict.fromkeys(names, -np.inf) | {_among(names, name, "above"): low for name, low in above.items()}
    rules = NHDPLUS_ABOVE if _NHDPLUS_NAMES & {*map(plain_name, table.columns)} else {}
    return {name: rules.get(plain_name(name), -np.inf) for name in names}


def _with_stated_logs(attributes: list[Attribute], log: list[str] | bool | None) -> list[Attribute]:
    numeric = [one.name for one in attributes if one.numeric]
    logged = [_among(numeric, name, "log") for name in log] if isinstance(log, list) else numeric if log else []
    return [replace(one, log=one.name in logged) for one in attributes]


def _among(names: list[str], name: str, option: str) -> str:
    if not (found := matching(names, name)):
        raise ResidlensError(f"{option} names {name!r}, which is none of {listing(names)}.{nearest(name, names)}")
    return found[0]
