"""Generalised likelihood uncertainty estimation (Beven and Binley 1992). docs/glue.md is the manual."""

from residlens.lazy import export_lazily

_HOMES = {
    "run": "run",
    "command": "command",
    "sample": "sampling",
    "from_tables": "tables",
    "read_runs": "tables",
    "pool": "pool",
    "transform": "weighting",
    "combine": "weighting",
    "weighted_quantiles": "quantiles",
    "Runs": "runs",
    "Likelihood": "runs",
    "Behavioural": "runs",
    "Distribution": "distribution",
}

__all__ = list(_HOMES)

export_lazily(__name__, _HOMES)
