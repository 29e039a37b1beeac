"""Correct a lake model's temperature by depth, save the corrector, and apply it to a later year.

Usage: RESIDLENS_DATA=FOLDER python examples/lake_by_depth.py
It writes to residlens-lake/. Each `# %%` starts a notebook cell.
"""

# %% Lake Mendota: the profiles that were measured, and what the General Lake Model gave on those days.
import os
from pathlib import Path

import pandas as pd

import residlens as rl

out = Path("residlens-lake")
table = rl.read_table(Path(os.environ["RESIDLENS_DATA"]) / "runs/glm_mendota_depths.csv")
year = table["time"].dt.year
past, later = table[year < 2015], table[year == 2015]

# %% Learn the error. Each depth is a site.
correction = rl.correct(past, site="depth")
print(correction)
correction.report(out / "report.html")
correction.save(out / "corrector.rlens")

# %% The later period of the trial, in the thermocline.
correction.plot("series", site=10).figure.savefig(out / "thermocline.png")

# %% Later, or elsewhere: correct a new year from its simulation and weather alone.
predicted = rl.load(out / "corrector.rlens").predict(later.drop(columns="observed"), level=0.9)
rows = later[["time", "depth", "observed", "simulated"]].join(predicted)
rows.to_csv(out / "2015.csv", index=False)

# %% That year was measured too, so the correction can be checked.
print(rl.compare(rows, after="corrected", site="depth").findings()[0])
inside = rows["observed"].between(rows["lower"], rows["upper"])
print(f"The 90% intervals hold {inside.mean():.0%} of {len(rows)} observations.")
layer = pd.cut(rows["depth"], [0, 6, 14, 26], right=False)
errors = rows[["simulated", "corrected"]].sub(rows["observed"], axis=0)
print("RMSE by depth in metres:", (errors**2).groupby(layer, observed=True).mean().pow(0.5).round(2), sep="\n")
