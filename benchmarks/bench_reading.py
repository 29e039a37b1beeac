"""Reading and joining generated tables. Run whole, or name cases: python benchmarks/bench_reading.py chunks clean"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

import residlens as rl
from timing import in_new_process, line, timed

ROWS = 1_000_000


def generated(rows: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(10, 3, (rows, 8)).round(4)
    table = pd.DataFrame(values, columns=["observed", "simulated", *(f"driver_{n}" for n in range(6))])
    table.insert(0, "time", pd.date_range("2000", periods=rows, freq="5min", unit="s"))
    return table


def written(path: Path) -> Path:
    pa.csv.write_csv(pa.Table.from_pandas(generated(ROWS)), path)
    return path


def against_pandas(case: str, path: Path, **told: object) -> None:
    ours, table = timed(lambda: rl.read_table(path), 5)
    theirs, peer = timed(lambda: pd.read_csv(path, parse_dates=["time"], **told), 5)
    same = (table["time"] == peer["time"]).all() and np.allclose(table.iloc[:, 1:], peer.iloc[:, 1:], rtol=1e-14)
    peer_name = "pandas with pyarrow" if "engine" in told else "pandas"
    line(case, ours, peer_name, theirs, goal=0.5 if "engine" in told else 1, agreement="the same table", agrees=same)


def clean(folder: Path) -> None:
    path = written(folder / "clean.csv")
    against_pandas("clean CSV", path)
    against_pandas("clean CSV", path, engine="pyarrow")


def european(folder: Path) -> None:
    """pandas is told the separator, the decimal mark and the dates' spelling; read_table finds them."""
    table, path = generated(ROWS), folder / "european.csv"
    table["time"] = pa.compute.strftime(pa.array(table["time"]), "%d/%m/%Y %H:%M").to_pandas()
    pa.csv.write_csv(pa.Table.from_pandas(table), path, pa.csv.WriteOptions(delimiter=";"))
    path.write_bytes(path.read_bytes().replace(b".", b",").replace(b'"', b""))
    against_pandas("semicolons, decimal commas, day first", path, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")


def chunks(folder: Path) -> None:
    header, _, body = written(folder / "one.csv").read_bytes().partition(b"\n")
    for copies in (2, 8):
        with (path := folder / "long.csv").open("wb") as file:
            file.writelines([header, b"\n", *[body] * copies])
        code = f"from residlens.table.read import read_chunks; print(sum(map(len, read_chunks({str(path)!r}))))"
        seconds, (rows, peak) = timed(lambda code=code: in_new_process(code))
        assert int(rows) == copies * ROWS
        print(
            f"chunks: {int(rows):,} rows, {path.stat().st_size / 1e6:.0f} MB, in {seconds:.1f} s; peak {peak:.2f} GiB"
        )


def join(folder: Path) -> None:
    fine = generated(ROWS // 288 * 288)
    daily = fine.set_index("time")[["observed"]].resample("D").mean().reset_index()
    fine = fine.drop(columns="observed")
    ours, table = timed(lambda: rl.join(daily, fine), 5)
    _, peer = timed(lambda: fine.resample("D", on="time").mean())
    assert np.allclose(table[peer.columns], peer, rtol=1e-12)
    print(f"join: {len(fine):,} rows averaged to {len(daily):,} days in {ours:.2f} s; the same as pandas' resample")


def as_told(path: Path, times: Callable[[pd.DataFrame], pd.Series], **told: object) -> pd.DataFrame:
    found = pd.read_csv(path, **told)
    return pd.concat([times(found).rename("time"), found], axis=1)


def formats(folder: Path) -> None:
    """Each named reader on 200,000 generated rows. pandas is told the layout, and then makes the same times."""
    rows = 200_000
    cells = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (rows, 8)).round(4)).astype(str)
    names, count = [f"v{n}" for n in range(8)], pd.Series(range(1, rows + 1)).astype(str)
    hours, days = (pd.Series(pd.date_range("1700", periods=rows, freq=step, unit="s")) for step in "hD")
    reach, spaced = pd.Series(np.arange(rows) % 500 + 1).astype(str), {"sep": r"\s+", "header": None}
    by_reach = days[np.arange(rows) // 500].reset_index(drop=True)

    def parts(year: int, month: int, day: int) -> Callable[[pd.DataFrame], pd.Series]:
        return lambda peer: pd.to_datetime(peer[[year, month, day]].set_axis(["year", "month", "day"], axis=1))

    def stamps(place: int, spelling: str = "ISO8601") -> Callable[[pd.DataFrame], pd.Series]:
        return lambda peer: pd.to_datetime(peer[place].astype(str), format=spelling)

    iso, digits = hours.astype(str), (hours + pd.DateOffset(years=300)).dt.strftime("%Y%m%d%H%M")
    listed, commas, tabs = "".join(f"{name} 1\n" for name in names), {"header": None}, {"sep": "\t", "header": None}
    layouts = {
        "swat": (
            "RCH GIS MO DA YR AREAkm2" + "".join(f"{name:>12}" for name in names[1:]),
            "REACH " + reach + by_reach.dt.strftime(" 0 %m %d %Y"),
            spaced,
            parts(5, 3, 4),
        ),
        "swatplus": (
            "run\njday mon day yr unit " + " ".join(names) + "\nmm",
            by_reach.dt.strftime("%j %m %d %Y ") + reach,
            spaced,
            parts(3, 1, 2),
        ),
        "prms": (f"8\n{listed.strip()}", count + days.dt.strftime(" %Y %m %d 0 0 0"), spaced, parts(1, 2, 3)),
        "lisflood": ("timeseries\n9\ntimestep\n" + "\n".join("12345678"), count, spaced, lambda peer: peer[0]),
        "hype": ("!! variable=cout;\nDATE\t" + "\t".join("12345678"), iso, tabs, stamps(0)),
        "toa5": (f"TOA5,a\nTIMESTAMP,{','.join(names)}\nTS{',m' * 8}\n{',Avg' * 8}", iso, commas, stamps(0)),
        "rdb": (
            "agency_cd\tdatetime\t" + "\t".join(names) + "\n5s\t20d" + "\t14n" * 8,
            "USGS\t" + iso,
            tabs,
            stamps(1),
        ),
        "raven": (
            "time,date,hour," + ",".join(f"{name} [m3/s]" for name in names),
            count + "," + iso.str.replace(" ", ","),
            commas,
            lambda peer: pd.to_datetime(peer[1] + " " + peer[2], format="ISO8601"),
        ),
        "ameriflux": (
            f"TIMESTAMP_START,TIMESTAMP_END,{','.join(names)}",
            digits + "," + digits,
            commas,
            stamps(0, "%Y%m%d%H%M"),
        ),
        "mhm": (
            "No Day Mon Year " + " ".join(f"Q{side}_{n}" for n in range(4) for side in ("obs", "sim")),
            count + days.dt.strftime(" %d %m %Y"),
            spaced,
            parts(3, 2, 1),
        ),
        "hbv": (
            "Date\tQsim\tQobs\tPrecipitation\tTemperature\tAET\tPET\tSnow\tSM",
            digits.str[:10],
            tabs,
            stamps(0, "%Y%m%d%H"),
        ),
        "simstrat": ('"",' + ",".join(f"{n}.500" for n in range(8)), count + ".0", commas, lambda peer: peer[0]),
        "cequalw2": ("JDAY,DLT(s)," + ",".join(names[1:]), count + ".0", commas, lambda peer: peer[0]),
        "gleon": ("datetime\t" + "\t".join(f"wtr_{n}" for n in range(8)), iso, tabs, stamps(0)),
        "wqp": (
            "Activity_StartDate,Activity_StartTime,Activity_StartTimeZone,Result_Characteristic,"
            f"{','.join(names[1:])},Result_Measure",
            iso.str.replace(" ", ",") + ",UTC,Nitrate",
            commas,
            lambda peer: pd.to_datetime(peer[0] + " " + peer[1], format="ISO8601", utc=True),
        ),
        "zrxp": (
            f"#CUNITm|*|\n#LAYOUT(timestamp,{','.join(names[1:])},value)|*|",
            digits + "00",
            spaced,
            stamps(0, "%Y%m%d%H%M%S"),
        ),
    }
    for name, (header, first, told, times) in layouts.items():
        separator = {r"\s+": " "}.get(told.get("sep"), told.get("sep", ","))
        (path := folder / f"{name}.txt").write_text("\n".join([header, *first.str.cat(cells, sep=separator), ""]))

        peer = partial(as_told, path, times, skiprows=header.count("\n") + 1, **told)
        (ours, table), (theirs, wanted) = timed(partial(rl.read_table, path), 3), timed(peer, 3)
        same = (table["time"] == wanted["time"]).all() and np.allclose(table.iloc[:, -1], wanted.iloc[:, -1])
        line(name, ours, "pandas", theirs, goal=0.5, agreement="the same times and values", agrees=same)


CASES = {case.__name__: case for case in (chunks, clean, european, join, formats)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[name](Path(scratch))
