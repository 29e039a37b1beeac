"""What is stored of a comparison."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "comparison": Kind(
        "comparison.result:Comparison",
        "improved verdict overall sites periods regimes scores rows before after roles level seed left_out notes",
    ),
}

FROM_1: Migration = {}
