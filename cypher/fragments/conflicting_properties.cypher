// The names of the properties behind `<has_conflict>`, given the `state` node.
[name IN keys(edge) WHERE edge.lm4kg_weight IS NULL AND name IN coalesce(state.reserved, [])
  OR name IN ['weight', 'source_weight'] AND NOT coalesce(abs(toFloatOrNull(edge[name])) < Infinity, false)]
