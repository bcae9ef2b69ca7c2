// Whether a path may use `edge`. With no `$min_plausibility`, one that has no score yet may be used.
(<is_not_rejected> AND edge.lm4kg_derived IS NULL AND <is_shown> AND CASE
  WHEN $min_plausibility IS NOT NULL THEN <is_plausible>
  ELSE coalesce(edge.<plausibility>, 1) >= <plausibility_threshold> OR <correction> > 0 OR <is_accepted>
END)
