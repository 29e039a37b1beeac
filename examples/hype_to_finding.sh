#!/bin/sh
# From HYPE's own files to a finding, with no code and no option.
# Usage: RESIDLENS_DATA=FOLDER sh examples/hype_to_finding.sh [OUT]
set -e
out="${1:-residlens-hype}"
hype="$RESIDLENS_DATA/model-output/hype"
set -- "$hype/Qobs.txt" "$hype/timeCOUT.txt" "$hype/Pobs.txt" "$hype/Tobs.txt"

residlens check "$@"
residlens diagnose "$@" -o "$out"
