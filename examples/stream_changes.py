"""Calibrate two changes to an HFLUX model on its first days, and write their runs for the later days alone.

Usage: python stream_changes.py WORKBOOK OUTPUT.csv
"""

import sys

import residlens as rl

FIRST_LATER_DAY = "2012-06-16"
FACTORS = [1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6]

workbook, output = sys.argv[1:]
model, table = rl.models.stream_heat.read_hflux(workbook)
is_later = table["time"] >= FIRST_LATER_DAY
earlier = table[~is_later]

changes = {
    "shadier": lambda factor: model.configure(shade_factor=factor),
    "deeper": lambda factor: model.configure(reach=model.reach.assign(depth=factor * model.reach["depth"])),
}

# The baseline is this model unchanged, not HFLUX's own run, so that each comparison is of one change alone.
runs = table[["time", "site", "observed"]].assign(simulated=model({}, table))
for name, changed in changes.items():
    rmse = {factor: rl.metrics.scores(earlier["observed"], changed(factor)({}, earlier))["rmse"] for factor in FACTORS}
    best = min(FACTORS, key=rmse.__getitem__)
    print(f"{name}: a factor of {best} takes the RMSE before {FIRST_LATER_DAY} from {rmse[1]:.3f} to {rmse[best]:.3f}")
    runs[name] = changed(best)({}, table)

# The diagnosed table names each logger by its distance to 0.1 m, and regimes are matched by that label.
runs[is_later].round({"site": 1}).to_csv(output, index=False)
