// The pinned weight of `edge`, 0 if it is rejected, or else null. A hand-set weight is a correction.
CASE WHEN NOT <has_own_weight> THEN toFloatOrNull(edge.<weight>)
  WHEN edge.lm4kg_weight IS NOT NULL THEN toFloatOrNull(edge.<correction>) END
