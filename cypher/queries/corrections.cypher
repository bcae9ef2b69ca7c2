// The acceptances, rejections and pins, newest first.
// $limit = 100
MATCH (stored:Lm4kgCorrection) WHERE stored.accepted OR stored.weight IS NOT NULL
WITH stored, [key IN [stored.start, stored.end] | replace(replace(split(key, '/')[3], '_', ' '), '%2F', '/')] AS terms
RETURN terms[0] AS start, nullIf(stored.relation, '') AS relation, terms[1] AS end,
  CASE WHEN stored.accepted THEN 'accepted' WHEN stored.weight > 0 THEN 'pinned' ELSE 'rejected' END AS verdict,
  stored.weight AS weight,
  CASE WHEN stored.corrected_at IS NOT NULL THEN toString(datetime({epochSeconds: stored.corrected_at / 1000})) END AS time
ORDER BY coalesce(stored.corrected_at, 0) DESC, start, relation, end
LIMIT $limit
