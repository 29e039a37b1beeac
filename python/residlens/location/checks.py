"""Judge the suggested change on the period that did not choose it, and set each part against a diagnosis's regimes."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.compare import compare
from residlens.comparison.regimes import Regimes
from residlens.comparison.result import Comparison
from residlens.errors import ResidlensError
from residlens.location.constants import share
from residlens.location.misfit import as_measured
from residlens.stats.transforms import Transform
from residlens.table.contract import Run

_COLUMNS = ["against", "errors", "change", "lower", "upper", "verdict"]


def judged(
    rows: pd.DataFrame, run: Run, transform: Transform | None, level: float, seed: int, notes: list[str]
) -> tuple[Comparison | None, pd.DataFrame]:
    """Compare ``suggested`` with ``current``, and with ``refitted`` if it is there. ``rows`` are sorted as ``run``."""
    held_out = (rows["period"] == "validation").to_numpy()
    if "suggested" not in rows or not held_out.any():
        return None, pd.DataFrame(columns=_COLUMNS)
    runs = rows.filter(["current", "refitted", "suggested"]).apply(
        as_measured, args=(run.observed, run.censored), raw=True
    )
    plain = rows.filter(["time", "site", "observed"]).join(runs)[held_out]
    plain.attrs = {"units": dict.fromkeys(plain.select_dtypes("float"), run.roles.unit) if run.roles.unit else {}}
    options: dict[str, Any] = {"after": "suggested", "level": level, "seed": seed}
    try:
        made = {
            (before, kind or "plain"): compare(plain, before=before, transform=kind, **options)
            for before in rows.filter(["current", "refitted"])
            for kind in ([None] if transform is None else [None, transform.kind])
        }
    except ResidlensError as error:
        notes.append(f"The validation period could not judge the change. {error}")
        return None, pd.DataFrame(columns=_COLUMNS)
    checks = [[*key, *one.overall.iloc[0][_COLUMNS[2:-1]], one.verdict] for key, one in made.items()]
    return made["current", "plain"], pd.DataFrame(checks, columns=_COLUMNS)


def holds(checks: pd.DataFrame) -> bool | None:
    """Whether the change beats each rival by some measure, and loses to none by any."""
    if checks.empty:
        return None
    wins = (checks["verdict"] == "better").groupby(checks["against"]).any()
    return bool(wins.all() and not (checks["verdict"] == "worse").any())


def by_regime(
    regimes: Regimes, run: Run, current: np.ndarray, mended: dict[str, np.ndarray], scored: np.ndarray
) -> pd.DataFrame:
    """The share of each regime's squared error that each of the ``mended`` runs removes."""
    regime = regimes.match(run)
    before, *after = (
        (as_measured(one, run.observed, run.censored) - run.observed) ** 2 for one in (current, *mended.values())
    )
    found = []
    for number, words in regimes.when.items():
        inside = scored & (regime == number)
        found += [
            (number, words, name, share(one[inside], before[inside])) for name, one in zip(mended, after, strict=True)
        ]
    return pd.DataFrame(found, columns=["regime", "when", "change", "share"])
