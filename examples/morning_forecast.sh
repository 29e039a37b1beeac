#!/bin/sh
# Train once on four years of a river's flow. Then forecast on two mornings: one with that day's observation, and one
# when the gauge has been silent for three days. Both files also lack a week of observations, a month earlier.
# Usage: RESIDLENS_DATA=FOLDER sh examples/morning_forecast.sh [OUT]
set -e
out="${1:-residlens-morning}"
run="$RESIDLENS_DATA/runs/sacsma_camels.csv"
mkdir -p "$out"

awk -F, 'NR == 1 || ($1 >= "1981-10-01" && $1 < "1985-10-01")' "$run" > "$out/past.csv"
residlens correct "$out/past.csv" --horizons 1,3,7 -o "$out/trained"

# A morning's file runs from the end of training to a week ahead, with observations as far as they have come in.
morning() {
    awk -F, -v OFS=, -v seen="$2" -v ahead="$3" '
        NR == 1 { print; next }
        $1 > seen || ($1 >= "1986-04-10" && $1 < "1986-04-17") { $2 = "" }
        $1 >= "1985-10-01" && $1 <= ahead' "$run" > "$out/today.csv"
    residlens forecast "$out/trained" "$out/today.csv" --latest -o "$out/$1.csv"
}
morning 1986-05-10 1986-05-10 1986-05-17
morning 1986-05-20 1986-05-17 1986-05-27
