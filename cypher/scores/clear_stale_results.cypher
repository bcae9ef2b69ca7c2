MATCH ()-[edge<types>]->() WHERE id(edge) IN $ids
FOREACH (_ IN CASE WHEN coalesce(edge[$scorer_property], '') <> $scorer THEN [1] END | SET edge += $scores)
FOREACH (_ IN CASE WHEN edge.lm4kg_unscored_by <> $scorer THEN [1] END | SET edge += $reasons)
