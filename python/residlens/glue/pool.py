"""Several model structures in one ensemble."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.runs import Runs


def pool(structures: Mapping[str, Runs]) -> Runs:
    """Join the runs of models that were scored on the same observations, as in ``pool({"pdm": a, "bucket": b})``.

    Runs are numbered afresh, and a parameter is named ``structure: parameter``. Only shared measures are kept.
    """
    if (
        not isinstance(structures, Mapping)
        or not structures
        or not all(isinstance(r, Runs) for r in structures.values())
    ):
        raise ResidlensError("Give the runs of each structure by name, as in pool({'pdm': runs, 'bucket': others}).")
    parts = {str(name): runs for name, runs in structures.items()}
    first = next(iter(parts.values()))
    for name, runs in parts.items():
        _check(name, runs, first)
    shared = [
        name for name, way in first.directions.items() if all(r.directions.get(name) == way for r in parts.values())
    ]
    if not shared:
        raise ResidlensError("The structures share no measure. Score them all in the same way.")
    parameters = _stacked([runs.parameters.add_prefix(f"{name}: ") for name, runs in parts.items()])
    codes = np.repeat(np.arange(len(parts)), [len(runs) for runs in parts.values()])
    later = _stacked([runs.validation_scores for runs in parts.values()])
    return Runs(
        parameters,
        _stacked([runs.scores[shared] for runs in parts.values()]),
        {name: first.directions[name] for name in shared},
        _stacked([runs.failures.reindex(runs.parameters.index) for runs in parts.values()]).dropna(),
        None if later is None else later.filter(shared),
        _stacked([runs.variables for runs in parts.values()]),
        pd.Series(pd.Categorical.from_codes(codes, list(parts)), parameters.index, name="structure"),
        [f"{name}: {logged}" for name, runs in parts.items() for logged in runs.log],
        {name: runs.settings for name, runs in parts.items()},
        first._record,
        [
            replace(
                source,
                columns={own: f"{name}: {column}" for own, column in source.columns.items()},
                record=runs._record,
            )
            for name, runs in parts.items()
            for source in runs._sources
        ],
        [name for name in shared if any(name in runs.assumed for runs in parts.values())],
    )


def _stacked(tables: list[Any]) -> Any:
    if any(table is None for table in tables):
        return None
    return pd.concat(tables, ignore_index=True).rename_axis("run")


def _check(name: str, runs: Runs, first: Runs) -> None:
    if runs.structure is not None:
        raise ResidlensError(f"{name!r} is already a pool. Pool all the structures in one call.")
    ours, theirs = (
        pd.DataFrame() if one._record is None else one._record.rows.iloc[one._record.order].reset_index(drop=True)
        for one in (runs, first)
    )
    same_layout = ours.shape == theirs.shape and ours.columns.equals(theirs.columns)
    differing = (
        [c for c in ours if not ours[c].astype(object).equals(theirs[c].astype(object))] if same_layout else ["rows"]
    )
    if len({one._record and one._record.transform for one in (runs, first)}) > 1:
        differing = ["transform"]
    if differing:
        raise ResidlensError(
            f"{name!r} and the first structure differ in their {differing[0]!r}, so their scores cannot be compared. "
            "Run all with the same observations, warmup=, validation=, limits= and transform=. "
            "(PDM has a warm-up by default.)"
        )
