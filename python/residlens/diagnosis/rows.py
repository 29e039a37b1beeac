"""A diagnosis's tables by row, for any whole sites: in the input's order and under its labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.diagnosis.mending import Mended
from residlens.features.calendar import position
from residlens.features.inputs import Inputs
from residlens.table.contract import Run, as_frame


@dataclass(frozen=True, eq=False)
class RowTables:
    """Each has the rows that have a residual."""

    rows: pd.DataFrame
    contributions: pd.DataFrame
    values: pd.DataFrame

    @classmethod
    def of(
        cls,
        run: Run,
        mended: Mended,
        contributions: pd.DataFrame,
        values: pd.DataFrame,
        predicted: np.ndarray,
        regime: Any,
    ) -> "RowTables":
        """From tables of the paired rows, as sorted. ``regime`` is None where there are none."""
        columns = {"time": run.times} | ({} if run.roles.site is None else {"site": run.sites})
        columns |= {"observed": run.observed, "simulated": run.simulated, "residual": run.residual}
        rows = pd.DataFrame({name: own[run.paired] for name, own in columns.items()})
        rows = rows.assign(predicted=predicted, regime=pd.NA if regime is None else np.asarray(regime))
        values = values.assign(**dict.fromkeys(contributions.columns.difference(values.columns), mended.simulated))
        return cls(
            *(run.labelled(one, run.paired) for one in (rows.astype({"regime": "Int64"}), contributions, values))
        )


def side_by_side(rows: pd.DataFrame, contributions: pd.DataFrame) -> pd.DataFrame:
    """``rows``, with each contribution beside them."""
    parts = rows, contributions.add_prefix("contribution_")
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1).set_axis(rows.index)


def values_behind(table: pd.DataFrame, inputs: Inputs, names: list[str]) -> pd.DataFrame:
    """The value of everything that has a contribution, on the paired rows."""
    run = inputs.run

    def value(name: str) -> Any:
        if name in run.drivers:
            return run.drivers[name].array
        if name == run.roles.site:
            return run.sites
        cycle = inputs.coding.cycles.get(name)
        return position(run.times, cycle) if cycle else as_frame(table)[name].array[run.order]

    return pd.DataFrame({name: value(name)[run.paired] for name in names}, index=range(len(run.paired)))


def importance_by_site(left: Run, drivers: pd.DataFrame) -> pd.DataFrame:
    """Sites x drivers: the mean size of the contributions, or zero where a site's own errors do not follow them.

    ``left`` has the residual that the drivers explain. A site's errors follow a contribution if their slope on it,
    with the other drivers' taken off, is at least a half.
    """
    by = pd.Index(left.sites[left.paired], name="site")
    parts = drivers.drop(columns=left.roles.site, errors="ignore").set_axis(by)
    centred = parts - parts.groupby("site", observed=True).transform("mean")
    unexplained = left.residual[left.paired] - parts.to_numpy().sum(axis=1)
    along, power, size = (
        one.groupby("site", observed=True).mean() for one in (centred.mul(unexplained, axis=0), centred**2, parts.abs())
    )
    return size.where(along >= -power / 2, 0).rename(index=str)
