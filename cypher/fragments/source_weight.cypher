// An edge made in plain Cypher has no source weight until it is registered, and may have no weight.
coalesce(<stored_source_weight>, toFloatOrNull(edge.<weight>), <default_weight>)
