// Whether `edge` is from the sample, with no correction and no property of the user's.
coalesce(edge.lm4kg_sample AND <correction> IS NULL AND NOT <has_conflict> AND all(name IN keys(edge)
  WHERE name IN $results + ['weight', 'source_weight', 'provenance', 'lm4kg_weight', 'lm4kg_sample', 'lm4kg_read_as', 'lm4kg_offensive', 'lm4kg_added_at']), false)
