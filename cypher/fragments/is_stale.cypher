// Whether the scores or the correction on `edge`, from `start` to `end`, were made for other inputs:
// it has the properties of another edge, or an end was renamed, or its source weight was changed.
CASE WHEN edge.lm4kg_read_as IS NULL THEN false ELSE edge.lm4kg_read_as <> <scoring_inputs> END
