# Step 3 of 3: weigh the runs. Repeat with "NAE" or another threshold; the model is not run again.
ensemble <- GLUEanalysis("NSE", 0.6)
print(ensemble)
print(ensemble$coverage)

GLUE_transform(runs, "NSE", "power", 4)
GLUE_quantiles(runs, GLUE_combine(runs, "NSE", "NAE", "bayes"), "cmax")

# Where do even the behavioural sets fail? That points at the model's structure.
diagnosis <- diagnose(ensemble)
print(diagnosis)
report(ensemble, "glue.html")
report(diagnosis, "diagnosis.html")
