// Whether `edge` has the scores of `$scorer`, which neither its text nor `verify` has replaced.
(edge[$scorer_property] = $scorer AND edge.lm4kg_support IS NULL
  AND edge.lm4kg_unverified_plausibility IS NULL)
