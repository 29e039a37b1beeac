"""Explain the model that 1-train.R trained on principal components, in terms of its variables."""

import residlens as rl

diagnosis = rl.diagnose(rl.read_table("run.csv"), model=rl.r.read_model("fit.rds"))
print(diagnosis)
diagnosis.save("diagnosis.rlens")
