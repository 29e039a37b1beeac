"""Diagnosis of generated concentrations, 45% of them below a detection limit. python benchmarks/bench_censoring.py"""

import sys

import numpy as np
import pandas as pd

import residlens as rl

ROWS, NOISE, FAULT, HIDDEN = 300, 0.3, 0.25, 0.45


def generated(seed: int) -> tuple[pd.DataFrame, float]:
    """Weekly samples whose model errs with the driver 'a'; and the bias of the process that makes them."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(ROWS, 4)), columns=list("abcd"))
    spread, scale = 0.8, random.uniform(0.8, 1.2)
    signal = np.exp(random.normal(0, spread, ROWS))
    observed = signal * np.exp(random.normal(0, NOISE, ROWS))
    limit = np.quantile(observed, HIDDEN).round(3)
    table["time"] = pd.date_range("2015", periods=ROWS, freq="7D")
    table["simulated"] = scale * signal * np.exp(FAULT * table["a"])
    table["observed"] = np.where(observed < limit, f"<{limit}", observed.round(4).astype(str))
    return table, np.exp(spread**2 / 2) * (scale * np.exp(FAULT**2 / 2) - np.exp(NOISE**2 / 2))


if __name__ == "__main__":
    tables, covered, first = int(sys.argv[1]) if sys.argv[1:] else 40, 0, 0
    for seed in range(tables):
        table, bias = generated(seed)
        found = rl.diagnose(table)
        low, high = found.bias_interval
        covered += low <= bias <= high
        first += found.structured and found.importance.idxmax() == "a"
    print(f"Of {tables} tables, the 95% interval covers the true bias in {covered}, and 'a' ranks first in {first}.")
