[name IN state.reserved WHERE edge[name] IS NOT NULL
  AND (edge.lm4kg_weight IS NULL OR NOT coalesce(abs(toFloatOrNull(edge[name])) < Infinity, false))]
