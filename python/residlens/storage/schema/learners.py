"""What is stored of fitted learners."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "z_scores": Kind("learners.forms:ZScores", "centre scale"),
    "linear_form": Kind("learners.forms:LinearForm", "weights intercept"),
    "sum_form": Kind("learners.forms:SumForm", "parts"),
    "in_batches": Kind("learners.forms:InBatches", "inputs target posterior"),
    "prior": Kind("learners.gaussian_process:Prior", "kernel basis lengths signal noise shape"),
    "process_posterior": Kind("learners.gaussian_process:ProcessPosterior", "prior points weights explained"),
    "network_posterior": Kind("learners.mlp:NetworkPosterior", "weights root alpha beta gamma"),
    "vector_posterior": Kind(
        "learners.rvm:VectorPosterior", "kernel width vectors alpha beta weights root unseen covered"
    ),
}

FROM_1: Migration = {}
