# Read what 2-explain.py saved.
diagnosis <- residlens::load_result("diagnosis.rlens")
print(diagnosis$importance)
residlens::report(diagnosis, "diagnosis.html")
