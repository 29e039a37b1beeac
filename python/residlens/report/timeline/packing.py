"""A timeline as the data and scripts that a page carries.

Each site is one deflated block, which the browser opens when that site is shown. It holds the times as float64
differences, then a float32 column for each trace and shade. Bytes are grouped by their place in a number, and digits
that no reader sees are zeroed, so that the block deflates well.
"""

import base64
import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.report.series import GAP_STEPS, extremes, time_values
from residlens.report.timeline import MOST_LINKS, Place, Timeline
from residlens.report.words import count
from residlens.table.times import DAY

MOST_BYTES = 9_500_000  # of all sites, as text in the page
MOST_ROWS = 60_000  # of one site
_DIGITS, _LAYER_DIGITS, _FLOAT32_DIGITS = 4, 2, 7
_GZIP = 31  # zlib's code for that container


@dataclass(frozen=True, eq=False)
class Packed:
    """What the template needs."""

    data: dict[str, Any]  # for the script
    links: dict[str, list[tuple[int, str]]]  # by text: each link's position in data["places"], and its words
    remarks: list[str]  # on what is left out
    script: str
    library: str
    hashes: list[str]  # of the two scripts, which the page's policy lets run and no others


def pack(timeline: Timeline, asked: Sequence[str] = ()) -> Packed:
    """As many sites as fit: those ``asked`` for, those that links lead to, the timeline's own, and then the rest."""
    rows = timeline.rows.reset_index(drop=True)
    timed = rows[rows["time"].notna()]
    groups = timed.groupby("site", observed=True, sort=False).indices if "site" in rows else {"": np.arange(len(timed))}
    positions = {str(site): timed.index.to_numpy()[places] for site, places in groups.items()}
    if unknown := [site for site in asked if site not in positions]:
        raise ResidlensError(f"There is no site {listing(unknown)}. The sites are: {listing(filter(None, positions))}.")
    links = {
        text: [place for place in places if place.site is None or place.site in positions][:MOST_LINKS]
        for text, places in timeline.links.items()
    }
    linked = [place.site for places in links.values() for place in places if place.site is not None]
    order = dict.fromkeys([*asked, *timeline.sites[:1], *linked, *timeline.sites, *positions])

    columns, digits = zip(*_columns(timeline), strict=True)
    clock, size = _clock(rows["time"]), 0
    sites: dict[str, dict[str, Any]] = {}
    for site in filter(positions.__contains__, order):
        places = positions[site][rows["time"].array[positions[site]].argsort(kind="stable")]
        block = _block(clock[places], [column[places] for column in columns], digits)
        if (size := size + len(str(block))) > MOST_BYTES and sites:
            break
        sites[site] = {"name": site, "spans": _spans(timeline, site)} | block

    places, numbered = [], {}
    for text, leads in links.items():
        usable = [place for place in leads if (place.site is None or place.site in sites) and timeline.label(place)]
        numbered[text] = [(len(places) + number, timeline.label(place)) for number, place in enumerate(usable)]
        places += [_place(place) for place in usable]
    data = _looks(timeline) | {"sites": list(sites.values()), "allSites": list(positions), "places": places}
    script = Path(__file__).with_name("timeline.js").read_text(encoding="utf-8")
    library, digest = _plotly()
    return Packed(
        data,
        numbered,
        _remarks(sites, len(positions), timeline.sampled),
        script,
        library,
        [_hash(script.encode()), digest],
    )


def _looks(timeline: Timeline) -> dict[str, Any]:
    def look(one: Any, *names: str) -> dict[str, Any]:
        return {"name": str(one.name), "shown": bool(one.shown)} | {name: getattr(one, name) for name in names}

    panels = [
        {"title": one.title, "baseline": one.baseline, "oneAtATime": one.one_at_a_time}
        | {"traces": [look(each, "colour", "kind") for each in one.traces]}
        for one in timeline.panels
    ]
    shades = [look(one, "colour") | {"byRow": one.rows is not None} for one in timeline.shades]
    roles = timeline.roles
    letters = 0 if not roles.dated else 10 if roles.step >= DAY else 16 if roles.step >= 60 else 19  # of an ISO time
    return {"panels": panels, "shades": shades, "timeLetters": letters}


def _columns(timeline: Timeline) -> Iterator[tuple[np.ndarray, int]]:
    """In the order that the script reads them, each with its significant digits. A shade has none."""
    for trace in (trace for panel in timeline.panels for trace in panel.traces):
        for values in (trace.values, trace.upper)[: 1 + (trace.kind == "band")]:
            yield pd.Series(values).to_numpy(dtype=float), _LAYER_DIGITS if trace.kind == "layer" else _DIGITS
    yield from ((np.asarray(shade.rows, dtype=bool), 0) for shade in timeline.shades if shade.rows is not None)


def _clock(times: Any) -> np.ndarray:
    """Milliseconds by the clock of the times' own zone, or step numbers."""
    values = time_values(times)
    return (values.astype("datetime64[ms]").astype(np.int64) if values.dtype.kind == "M" else values).astype(float)


def _block(clock: np.ndarray, columns: list[np.ndarray], digits: Sequence[int]) -> dict[str, Any]:
    """One site's rows, in time order."""
    whole, step = len(clock), _usual_step(clock)
    gaps = [GAP_STEPS * _usual_step(clock[np.isfinite(column)]) for column in columns]
    if whole > MOST_ROWS:
        peaked = [column for column, wanted in zip(columns, digits, strict=True) if wanted == _DIGITS]
        stretches = MOST_ROWS // (2 * len(peaked))
        kept = np.unique(np.concatenate([[0, whole - 1], *(extremes(column, stretches) for column in peaked)]))
        clock, columns, step = clock[kept], [column[kept] for column in columns], step * whole / stretches
        gaps = [max(gap, 2 * step) for gap in gaps]
    digits = [_digits(column) if wanted == _DIGITS else wanted for column, wanted in zip(columns, digits, strict=True)]
    numbers = [np.diff(clock, prepend=0).astype("<f8"), *map(_rounded, columns, digits)]
    planes = b"".join(one.view(np.uint8).reshape(len(one), -1).T.tobytes() for one in numbers)
    described = {"rows": len(clock), "thinned": whole > len(clock), "step": step, "gaps": gaps, "digits": digits}
    return described | {"bytes": _text(planes)}


def _usual_step(clock: np.ndarray) -> float:
    steps = np.diff(clock)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def _digits(values: np.ndarray) -> int:
    """More where values lie far from zero, as a lake's level above the sea does."""
    values = values[np.isfinite(values)]
    if not len(values) or not (spread := np.ptp(values)):
        return _FLOAT32_DIGITS
    return int(min(_DIGITS + np.log10(max(np.abs(values).max() / spread, 1)), _FLOAT32_DIGITS))


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    """As float32, with a mantissa just long enough to print ``digits`` digits."""
    spare = max(23 - int(np.ceil(digits * np.log2(10))) - 1, 1)
    with np.errstate(over="ignore"):
        single = values.astype("<f4")
    bits = np.where(np.isfinite(single), single, np.float32("nan")).view("<u4")
    return (bits + np.uint32(1 << (spare - 1))) >> np.uint32(spare) << np.uint32(spare)


def _spans(timeline: Timeline, site: str) -> list[list[list[float | None]]]:
    """For each shade, its (start, end, value) at a site."""
    here = [() if one.spans is None else one.spans[one.spans["site"] == site].itertuples() for one in timeline.shades]
    return [
        [[*_clock([one.start, one.end]).tolist(), one.value if np.isfinite(one.value) else None] for one in spans]
        for spans in here
    ]


def _place(place: Place) -> dict[str, Any]:
    period = None if place.start is None else _clock([place.start, place.end]).tolist()
    return {"site": place.site, "period": period, "shade": place.shade}


def _remarks(sites: dict[str, dict[str, Any]], known: int, sampled: bool) -> list[str]:
    remarks = [f"The result kept the rows of a sample of {count(known, 'site')}."] * sampled
    if any(site["thinned"] for site in sites.values()):
        remarks.append(f"A record of over {MOST_ROWS:,} rows is thinned to each stretch's highs and lows.")
    if len(sites) < known:
        remarks.append(
            f"To keep the file small, the timeline holds {len(sites):,} of {count(known, 'site')}: first those that "
            "the findings name. For others, call report(path, sites=[...]) on the saved result."
        )
    return remarks + [f"The sites here are {', '.join(sorted(sites))}."] * (sampled or len(sites) < known)


@cache
def _plotly() -> tuple[str, str]:
    """The installed plotly.js, deflated, and its hash. The package itself is slow to import, and is not needed."""
    if (package := find_spec("plotly")) is None or package.origin is None:
        raise ResidlensError("A report needs plotly. Install it with: pip install plotly")
    script = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    return _text(script), _hash(script)


def _text(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3, _GZIP)).decode()


def _hash(script: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}"
