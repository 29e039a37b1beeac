"""What is stored of a table's roles."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "roles": Kind("table.contract:Roles", "time site observed simulated drivers levels dated step units zone"),
}

FROM_1: Migration = {}
