"""Put several simulations on the same rows, and on the scale that they are judged on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.stats.scales import is_amount, site_scales, site_spreads
from residlens.stats.transforms import Transform, learn_transform
from residlens.table.contract import Run, find_column, prepare
from residlens.table.suspect import LEFT_OUT, find_suspect, leaving_out
from residlens.table.units import converted
from residlens.table.values import measurements

_NOTABLE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Simulations:
    """Simulations of one run's observations. Only ``run.paired``, the rows that have them all, are scored."""

    run: Run
    names: list[str]
    values: np.ndarray  # models x sorted rows
    transform: Transform | None
    amount: bool
    relative: bool  # each site is judged against its own errors, so that sites count alike
    scales: np.ndarray  # by site code: the size of its observations; all 1 where sites share a scale
    suspect: pd.DataFrame

    @cached_property
    def errors(self) -> np.ndarray:
        """Simulated minus observed, after any transform: models x sorted rows."""
        observed, site = self.run.observed_against(self.values), self.run.site
        if self.transform is None:
            return self.values - observed
        return self.transform.apply(self.values, site) - self.transform.apply(observed, site)

    @cached_property
    def error_scales(self) -> np.ndarray:
        """``scales``, after any transform."""
        return self.scales ** (1 if self.transform is None else {"sqrt": 0.5, "log": 0}[self.transform.kind])


def pair(
    table: pd.DataFrame,
    columns: Mapping[str, str],
    transform: Any,
    settled: tuple[bool, bool] | None = None,
    **roles: Any,
) -> Simulations:
    """Check the table. ``columns`` has each simulation's column, by what an error message should call its option.

    For a batch of a larger table, ``settled`` gives that one's ``amount`` and ``relative``. A batch may have no pairs.
    """
    roles = roles | ({"needs": ()} if settled else {})
    options = [option.partition("[")[0] for option in columns]
    names = [find_column(table, str(name), option) for name, option in zip(columns.values(), options, strict=True)]
    run = prepare(table, simulated=names[0], drivers=[], **roles)
    units, values = run.roles.units, [run.simulated]
    like = str(run.roles.observed) if units.get(str(run.roles.observed)) else names[0]
    for name, option in zip(names[1:], options[1:], strict=True):
        if name in (run.roles.time, run.roles.site, run.roles.observed):
            raise ResidlensError(f"Column {name!r} has two roles. Give {option}= the column of a simulation.")
        if (
            like == run.roles.observed and units.get(name, units[like]) != units[like]
        ):  # It may need the steps' lengths.
            other = prepare(table, simulated=name, drivers=[], **roles)
            run.notes.extend([note for note in other.notes if note not in run.notes])
            values.append(other.simulated)
            continue
        own, wanted = (f"Column {name!r}", units.get(name)), (repr(like), units.get(like))
        values.append(converted(measurements(table[name], name, run.notes)[run.order], own, wanted, run.notes))
    run = replace(run, observed=np.where(run.censored, run.limit, run.observed))  # whichever simulation came first
    suspect, doubtful = find_suspect(run)
    run = _on_shared_rows(leaving_out(run, suspect, doubtful), names, np.array(values))
    if not settled and not len(run.paired):
        which = f"both {names[0]!r} and {names[1]!r}" if len(names) == 2 else f"all of {listing(names)}"
        raise ResidlensError(f"No row has an observation and values in {which}. Check the times.")
    observed = np.where(np.isnan(run.simulated), np.nan, run.observed)
    if settled:
        amount, relative = settled
        scales = site_spreads(observed, run.site) if relative else np.ones(len(run.sites.categories))
    else:
        amount, scales = is_amount(observed, run.site, run.roles.unit), site_scales(observed, run.site, run.roles.unit)
        relative = bool((np.nan_to_num(scales, nan=1.0) != 1).any())
    learned, shared = learn_transform(transform, observed, run.site), np.where(np.isnan(run.simulated), np.nan, values)
    return Simulations(run, names, shared, learned, amount, relative, np.nan_to_num(scales, nan=1.0), suspect)


def _on_shared_rows(run: Run, names: list[str], values: np.ndarray) -> Run:
    """The run with no simulated value wherever any simulation lacks one, and those rows counted."""
    left_out = {why: rows for why, rows in run.left_out.items() if why in ("no time", "no site", LEFT_OUT)}
    gone = np.isnan(run.observed)
    left_out["no observation"] = int(gone.sum()) - left_out.get(LEFT_OUT, 0)
    for name, lacking in zip(names, np.isnan(values), strict=True):
        left_out.setdefault(f"no value in {name!r}", int((lacking & ~gone).sum()))
        gone = gone | lacking
    notes = [*run.notes, *_dodged(values - run.observed_against(values), names, gone)]
    left_out = {why: rows for why, rows in left_out.items() if rows}
    return replace(run, simulated=np.where(gone, np.nan, run.simulated), left_out=left_out, notes=notes)


def _dodged(errors: np.ndarray, names: list[str], gone: np.ndarray) -> list[str]:
    """A note for each simulation that has no value where another has much of its error, as if it failed in floods."""
    squares, notes = np.nan_to_num(errors) ** 2, []
    for name, lacking in zip(names, np.isnan(errors) & gone, strict=True):
        lost = squares[:, lacking].sum(axis=1) / np.maximum(squares.sum(axis=1), np.finfo(float).tiny)
        if lost.max() > _NOTABLE_SHARE:
            notes.append(
                f"The verdicts say nothing of the rows where {name!r} has no value. "
                f"Those hold {lost.max():.0%} of the squared error of {names[lost.argmax()]!r}."
            )
    return notes
