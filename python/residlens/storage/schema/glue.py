"""What is stored of GLUE and the process models."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "checkpoint_part": Kind("glue.checkpoint:CheckpointPart", "inputs runs"),
    "distribution": Kind(
        "glue.distribution:Distribution",
        "variable likelihood level lower median upper mean effective_size left_out table",
    ),
    "behavioural": Kind(
        "glue.ensemble:Behavioural",
        "likelihood level weights parameters scores effective_size sensitivity structures bounds coverage _likelihood",
    ),
    "likelihood_explanation": Kind(
        "glue.explanation:LikelihoodExplanation",
        "contributions baseline predicted importance values link likelihood skill",
    ),
    "scored_runs": Kind("glue.jobs:ScoredRuns", "first scores failures simulations"),
    "likelihood": Kind("glue.likelihood:Likelihood", "name values before measures _runs _logs _errors"),
    "glue_record": Kind("glue.record:GlueRecord", "table roles rows order limit_columns notes"),
    "runs": Kind(
        "glue.runs:Runs",
        "parameters scores directions failures validation_scores variables structure log settings _record _sources "
        "assumed",
    ),
    "run_source": Kind("glue.sources:RunSource", "columns held simulations built_in record"),
    "ways": Kind("glue.ways:Ways", "labels ways centres parameters separating log clustering"),
    "pdm": Kind("models.pdm:PDM", "rain pet"),
    "rating_curves": Kind("models.rating.result:RatingCurves", "reaches points constant fitted left_out"),
}

FROM_1: Migration = {}
