"""KISTERS' ZRXP: blocks of rows, each under lines of '#KEYvalue|*|' that give its station, zone, unit and layout."""

import io
import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared
from residlens.table.times import numbered_times
from residlens.table.values import measurements
from residlens.table.zones import in_zone, named_zone

TITLE = "ZRXP"
_KEY = re.compile(
    r"(?:^#|\|\*\||;\*;)\s*(SANR|SNAME|REXCHANGE|TSPATH|CNAME|CUNIT|RINVAL|TZ|LAYOUT)(.*?)(?=\|\*\||;\*;|$)", re.M
)
_BLOCK = re.compile(r"((?:^#.*\n\s*)+)((?:[^#].*\n\s*)*)", re.M)


def recognises(source: Source) -> bool:
    return any(
        line.startswith("#") and ("|*|" in line or ";*;" in line) and _KEY.search(line) for line in source.head[:3]
    )


def read(source: Source) -> Iterator[pd.DataFrame]:
    blocks, text, zone = [], source.text() + "\n", None
    line, done = 1, 0
    for found in _BLOCK.finditer(text):
        keys = {key: value.strip() for key, value in _KEY.findall(found[1])}
        zone = keys.get("TZ", zone)
        line, done = line + text.count("\n", done, found.start(2)), found.start(2)
        if found[2].strip():
            blocks.append(_block(found[2], keys, zone, line))
    zones = {block["time"].dt.tz for block in blocks}
    if len(zones) > 1:
        blocks = [block.assign(time=block["time"].dt.tz_convert(blocks[0]["time"].dt.tz)) for block in blocks]
    frame = pd.concat(blocks)
    units = {"value": frame["unit"].iloc[0]} if frame["unit"].nunique() == 1 else {}
    frame = frame.drop(columns=[name for name in ("site", "quantity", "unit") if frame[name].nunique() < 2])
    gaps = frame["value"].isna().sum()
    frame.attrs = {"notes": [f"{gaps:,} values are marked as missing."] * bool(gaps)}
    yield declared(source.finish(frame, time=["time"]), units=units, shape={"observed": "value"})


def _block(rows: str, keys: dict[str, str], zone: str | None, line: int) -> pd.DataFrame:
    names = [name.strip() for name in keys.get("LAYOUT", "timestamp,value").lower().strip("()").split(",")]
    names = names[: names.index("value") + 1]  # What follows is status and remarks.
    frame = pd.read_csv(io.StringIO(rows), sep=r"\s+", header=None, usecols=range(len(names))).set_axis(names, axis=1)
    frame.index += line
    frame["value"] = measurements(frame["value"].mask(frame["value"] == float(keys.get("RINVAL", -777))), "value", [])
    for name in {"timestamp", "forecast"} & set(names):
        times = numbered_times(frame[name], name, [], "digits")
        frame[name] = in_zone(times, named_zone(zone), None, []) if zone else times
    # In an ensemble, the timestamp is when the forecast was issued.
    frame = frame.rename(columns={"forecast": "time", "timestamp": "issued" if "forecast" in names else "time"})
    site = next((keys[key] for key in ("SANR", "SNAME", "REXCHANGE", "TSPATH") if key in keys), "")
    return frame.assign(site=site, quantity=keys.get("CNAME"), unit=keys.get("CUNIT"))
