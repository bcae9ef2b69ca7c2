// Whether `$scorer` has yet to score, skip or fail `edge`.
(coalesce(edge[$scorer_property], '') <> $scorer AND coalesce(edge.lm4kg_unscored_by, '') <> $scorer
  AND NOT <is_derived>)
