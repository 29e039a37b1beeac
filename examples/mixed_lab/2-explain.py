"""Explain the caret model that 1-train.R saved, and save it in a form that predicts without R."""

from pathlib import Path

import residlens as rl

out = Path("residlens-lab")
model = rl.r.read_model(out / "fit.rds")
print(model)

# The model predicts log(n), so that log is to be undone. Its formula takes the other logs itself.
roughness = rl.regionalise(rl.read_table(out / "gauges.csv"), target="n", model=model, log=["n"])
print(roughness)
print(roughness.importance.round(3).to_string())
roughness.report(out / "report.html")
roughness.save(out / "roughness.rlens")
