"""How often a join asks what real, imperfect runs mean. Needs RESIDLENS_DATA. python benchmarks/bench_pairing.py"""

import os
from pathlib import Path

import pandas as pd

import residlens as rl

# How the daily observations are written, with nothing declared; and whether custom reads that rightly.
WRITINGS = {
    "daily": (lambda flow: flow, True),
    "weekly samples": (lambda flow: flow[::7], True),
    "monthly means on the 1st": (lambda flow: flow.resample("MS").mean(), True),
    "samples on the 15th": (lambda flow: flow[flow.index.day == 15], True),
    "samples on the 1st": (lambda flow: flow[flow.index.day == 1], False),
    "monthly means on the 15th": (lambda flow: flow.resample("MS").mean().shift(14, "D"), False),
    "monthly means on the next 1st": (lambda flow: flow.resample("MS").mean().shift(1, "MS"), False),
    "monthly totals": (lambda flow: flow.resample("MS").sum(), False),
    "weekly means": (lambda flow: flow.resample("7D").mean(), False),
}


def asks(observed: pd.Series, simulated: pd.Series) -> bool:
    try:
        rl.join(observed.to_frame(), simulated.to_frame())
    except rl.ResidlensError:
        return True
    return False


if __name__ == "__main__":
    table = pd.read_parquet(Path(os.environ["RESIDLENS_DATA"]) / "many" / "gb_catchments.parquet")
    runs = [run.set_index(pd.DatetimeIndex(run["time"]).rename(None)) for _, run in table.groupby("site")][::2]
    for name, (written, customary) in WRITINGS.items():
        count = sum(asks(written(run["observed"]), run["simulated"]) for run in runs)
        print(
            f"{name} (custom is {'right' if customary else 'wrong'}): asked at {count} of {len(runs)} sites", flush=True
        )
