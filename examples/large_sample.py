"""Two models at 40 British catchments: which is better where, how the regional one is wrong, and a figure for a paper.

Usage: RESIDLENS_DATA=FOLDER python examples/large_sample.py. It writes to residlens-sample/.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt

import residlens as rl

data, out = Path(os.environ["RESIDLENS_DATA"]) / "many", Path("residlens-sample")
table = rl.read_table(data / "gb_catchments.parquet").rename(columns={"simulated": "calibrated"})
attributes = rl.read_table(data / "gb_attributes.csv", time=False)

ranking = rl.compare(table, models=["calibrated", "regional"])
print(ranking)
ranking.report(out / "ranking.html")

diagnosis = rl.diagnose(table, simulated="regional", drivers=["rain", "air_temp", "pet"], attributes=attributes)
print(diagnosis)
diagnosis.report(out / "diagnosis.html")
diagnosis.site_table().to_csv(out / "sites.csv")

figure, (top, bottom) = plt.subplots(2, 1, figsize=(7, 5.5), layout="constrained")
ranking.plot("site_scores", ax=top)
diagnosis.plot("sites", ax=bottom)
figure.savefig(out / "figure.pdf")
