# Step 2 of 3: run the model with each parameter set. The first year fills the stores, and is not scored.
# With residlens's own `pdm` in place of `pdm_in_r`, the scores are the same and the runs are much faster.
runs <- glue_run(pdm_in_r, record, ranges = ranges, n = sets, warmup = 365, validation = 0.3, seed = 0)
print(runs)
