"""Reading and joining generated tables. Run whole, or name cases: python benchmarks/bench_reading.py chunks clean"""

import sys
import tempfile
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


CASES = {case.__name__: case for case in (chunks, clean, european, join)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[name](Path(scratch))
