// How far scoring has come with `edge`, which joins the concepts `start` and `end`.
CASE
  WHEN <has_conflict> THEN 'left_alone'
  WHEN <is_stale> THEN 'pending'
  WHEN edge[$scorer_property] = $scorer THEN 'scored'
  WHEN <is_pending> THEN 'pending'
  WHEN edge.<skipped> IS NOT NULL THEN 'skipped'
  ELSE 'failed'
END
