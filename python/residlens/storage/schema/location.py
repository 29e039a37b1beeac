"""What is stored of a search for a fault."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "location": Kind(
        "location.result:Location",
        "verdict p_value parameters processes together change suggested was_run holds checks comparison regimes "
        "profiles rows failures not_ranked runs roles settings notes",
    ),
}

FROM_1: Migration = {}
