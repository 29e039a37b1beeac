#!/bin/sh
# Diagnose a stream temperature model at 31 loggers, calibrate two changes to it, and compare them on later days.
# Usage: RESIDLENS_DATA=FOLDER sh examples/stream_loggers.sh [OUTPUT_FOLDER]
set -eu
data=${RESIDLENS_DATA:?Set it to the folder that holds runs/ and catchment/}
out=${1:-residlens-stream}

residlens diagnose "$data/runs/hflux_loggers.csv" -o "$out/diagnosed"

# The model is too warm in strong sun and too cold at night: it may have too little shade, or hold too little heat.
python "$(dirname "$0")/stream_changes.py" "$data/catchment/hflux_input.xlsx" "$out/later.csv"

for change in shadier deeper; do
    printf '\n== %s ==\n' "$change"
    residlens compare "$out/later.csv" --after "$change" --diagnosis "$out/diagnosed" -o "$out/$change"
done
