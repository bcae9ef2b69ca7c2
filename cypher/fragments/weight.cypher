coalesce(toFloatOrNull(edge.<weight>), <source_weight>)
