"""What is stored of GLUE and the process models."""

import re
from typing import Any

import numpy as np

from residlens.storage.schema.kind import Entry, Kind, Migration
from residlens.storage.schema.trees import UNRECORDED

KINDS = {
    "checkpoint_part": Kind("glue.checkpoint:CheckpointPart", "inputs runs scores simulations"),
    "distribution": Kind(
        "glue.distribution:Distribution",
        "variable likelihood level lower median upper mean effective_size left_out table",
    ),
    "behavioural": Kind(
        "glue.runs:Behavioural",
        "likelihood level weights parameters scores effective_size sensitivity structures bounds coverage _likelihood",
    ),
    "likelihood_explanation": Kind(
        "glue.explanation:LikelihoodExplanation",
        "contributions baseline predicted importance values link exact notes likelihood skill",
    ),
    "likelihood": Kind("glue.runs:Likelihood", "name values before measures _runs _logs _errors"),
    "glue_record": Kind("glue.record:GlueRecord", "table roles rows order limit_columns notes transform"),
    "runs": Kind(
        "glue.runs:Runs",
        "parameters scores directions failures validation_scores variables structure log settings _record _sources "
        "assumed",
    ),
    "run_source": Kind("glue.bounds:RunSource", "columns held simulations built_in record checks work"),
    "ways": Kind("glue.ways:Ways", "labels ways centres parameters separating log clustering"),
    "pdm": Kind("models.pdm:PDM", "rain pet"),
    "rating_curves": Kind("models.rating.result:RatingCurves", "reaches points constant fitted left_out"),
}


def _checkpoint_part(fields: dict[str, Any]) -> Entry:
    old = fields["runs"].fields
    runs = old["first"] + np.arange(len(old["scores"]))
    return Entry("checkpoint_part", fields | {"runs": runs, "scores": old["scores"], "simulations": old["simulations"]})


def _record(fields: dict[str, Any]) -> Entry:
    rows, notes = fields["rows"], fields["notes"]
    if "site" in rows and (sites := rows["site"].nunique()) > 1:
        notes = [f"The {sites:,} sites were scored as one series, so differences between them count as skill.", *notes]
    return Entry("glue_record", fields | {"notes": notes, "transform": None})


def _runs(fields: dict[str, Any]) -> Entry:
    """RMSE was always that of all the rows, so it serves as each run's check. A bias had an unusable direction."""
    scores, structure = fields["scores"], fields["structure"]
    codes = np.zeros(len(scores), int) if structure is None else structure.cat.codes.to_numpy()
    rmse = scores["rmse"].to_numpy() if "rmse" in scores else None
    sources = [
        Entry(source.tag, source.fields | {"checks": None if rmse is None else rmse[codes == code], "work": {}})
        for code, source in enumerate(fields["_sources"])
    ]
    signed = {name: "unknown" for name in fields["assumed"] if _SIGNED.search(name)}
    return Entry("runs", fields | {"_sources": sources, "directions": fields["directions"] | signed})


_SIGNED = re.compile(r"bias|(?<![a-z])mb?e(?![a-z])", re.IGNORECASE)

FROM_1: Migration = {
    "checkpoint_part": _checkpoint_part,
    "glue_record": _record,
    "runs": _runs,
    "likelihood_explanation": lambda fields: Entry("likelihood_explanation", fields | UNRECORDED),
}
