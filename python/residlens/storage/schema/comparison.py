"""What is stored of a comparison."""

from typing import Any

import pandas as pd

from residlens.storage.schema.kind import Entry, Kind, Migration

_BOTH = (
    "sites seasons classes periods regimes scores score_intervals site_scores suited rows roles transform amount "
    "relative level seed left_out notes"
)

KINDS = {
    "comparison": Kind("comparison.result:Comparison", f"improved verdict overall before after {_BOTH}"),
    "ranking": Kind("comparison.result:Ranking", f"best ranking pairs winners shared models {_BOTH}"),
}


def _comparison_from_1(fields: dict[str, Any]) -> Entry:
    """Format 1 pooled the sites, and had no seasons, classes or intervals of scores."""
    none = fields["overall"].iloc[:0]
    tables = {"seasons": none.rename_axis("season"), "classes": none.rename_axis("class")}
    tables |= {"score_intervals": pd.DataFrame(), "site_scores": pd.DataFrame()}
    settings = {"suited": list(fields["scores"].index), "transform": None, "amount": False, "relative": False}
    return Entry("comparison", fields | tables | settings)


FROM_1: Migration = {"comparison": _comparison_from_1}
