"""Time zones: naming one, giving one to clock times, and finding the one that a column of UTC offsets follows."""

import datetime as dt
import re
import zoneinfo
from collections.abc import Iterator

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, nearest
from residlens.table.columns import how_to_give

_HOURS_EAST = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **dict.fromkeys(("CET", "MEZ", "BST", "WEST"), 1),
    **dict.fromkeys(("CEST", "MESZ", "EET"), 2),
    **{"EEST": 3, "AWST": 8, "JST": 9, "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"ADT": -3, "AST": -4, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"AKDT": -8, "AKST": -9, "HST": -10},
}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?")
# Many zones share their clock changes. These are tried first, so that the one found has a familiar name.
_FAMILIAR = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney", "Pacific/Auckland"),
)


def offset_seconds(text: str) -> float:
    """Seconds east of UTC for '+02:00', 'GMT-5' or 'EDT'. NaN for anything else."""
    text = text.strip().upper().removesuffix(".")
    if (found := _OFFSET.fullmatch(text)) and int(found[2]) <= 14:
        return (-1 if found[1] == "-" else 1) * (3600.0 * int(found[2]) + 60 * int(found[3] or 0))
    return 3600 * _HOURS_EAST.get(text, np.nan)


def fixed_zone(seconds: float) -> dt.tzinfo:
    """The zone that is always this far east of UTC."""
    return dt.timezone(dt.timedelta(seconds=float(seconds)))


def named_zone(name: str) -> dt.tzinfo:
    """The zone for 'Europe/Berlin', or the fixed one for '-05:00' or 'MEZ'."""
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        if np.isfinite(seconds := offset_seconds(str(name))):
            return fixed_zone(seconds)
        raise ResidlensError(
            f"There is no time zone {name!r}.{nearest(name, zoneinfo.available_timezones())} "
            "Give a name such as 'Europe/Berlin' or 'UTC', or an offset such as '-05:00'."
        ) from None


def with_offsets(clock: pd.DatetimeIndex, offsets: np.ndarray, notes: list[str]) -> pd.DatetimeIndex:
    """The instants for clock times and their UTC offsets in seconds, in a zone that shows the same clock times."""
    _refuse_far_years(clock)
    instants = (clock - np.nan_to_num(offsets).astype("timedelta64[s]")).tz_localize("UTC")
    known = np.flatnonzero(clock.notna())
    distinct, first, counts = np.unique(offsets[known], return_index=True, return_counts=True)
    if len(distinct) > 1:
        probes = [(instants[row].floor("s").to_pydatetime(), offsets[row]) for row in known[first]]
        for zone in _zones():
            fits = all(when.astimezone(zone).utcoffset().total_seconds() == offset for when, offset in probes)
            if fits and instants.tz_convert(zone).tz_localize(None)[known].equals(clock[known]):
                notes.append(f"The UTC offsets change as the clocks do in {zone}, so the times are in that zone.")
                return instants.tz_convert(zone)
    commonest = fixed_zone(distinct[counts.argmax()])
    if len(distinct) > 1:
        notes.append(
            f"The times have {len(distinct)} UTC offsets that fit no one zone. Hours of the day are those of the "
            f"commonest, {commonest}; choose another with {how_to_give('zone')}."
        )
    return instants.tz_convert(commonest)


def _refuse_far_years(times: pd.DatetimeIndex) -> None:
    if len(far := times[(times.year < 1700) | (times.year > 9000)]):
        raise ResidlensError(f"A time in the year {far[0].year} cannot have a zone. Correct it, or leave out the zone.")


def zone_name(zone: dt.tzinfo | None) -> str | None:
    """The text from which ``named_zone`` makes this zone again, if there is any."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = None if zone is None else zone.utcoffset(None)
    return name or (None if offset is None else str(dt.timezone(offset)))


def _zones() -> Iterator[dt.tzinfo]:
    yield from map(zoneinfo.ZoneInfo, _FAMILIAR)
    yield from (zoneinfo.ZoneInfo(name) for name in sorted(zoneinfo.available_timezones()) if "/" in name)


def in_zone(times: pd.DatetimeIndex, zone: dt.tzinfo, sites: pd.Series | None, notes: list[str]) -> pd.DatetimeIndex:
    """Convert zoned times, or read clock times as those of ``zone``. A repeated hour is told apart by row order."""
    _refuse_far_years(times)
    if times.tz is not None:
        return times.tz_convert(zone)
    summer = np.ones(len(times), dtype=bool)
    early = times.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    if len(skipped := times[early.isna() & times.notna()]):
        winter = min(dt.datetime(skipped[0].year, month, 1, tzinfo=zone).utcoffset() for month in (1, 7))  # type: ignore[type-var]
        raise ResidlensError(
            f"{skipped[0]} does not exist in {zone}, where the clocks went forward. If the clock kept standard time "
            f"all year, give its offset: {how_to_give('zone', str(dt.timezone(winter)))}."  # type: ignore[arg-type]
        )
    twice = np.flatnonzero(early.asi8 != times.tz_localize(zone, ambiguous=~summer, nonexistent="NaT").asi8)
    if not len(twice):
        return early
    rows = pd.DataFrame({"time": times[twice], "site": 0 if sites is None else sites.to_numpy()[twice]})
    known = times.dropna()
    summer[twice] = ~rows.duplicated(keep="first" if known[0] <= known[-1] else "last").to_numpy()
    if once := int((~rows.duplicated(keep=False)).sum()):
        notes.append(
            f"{once:,} times appear once in an hour that the clocks repeated, and are taken as its first pass."
        )
    return times.tz_localize(zone, ambiguous=summer)
