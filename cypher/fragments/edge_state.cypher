// Where the weight of `edge` comes from.
CASE
  WHEN <correction> > 0 THEN 'pinned'
  WHEN <correction> IS NOT NULL THEN 'rejected'
  WHEN <is_accepted> THEN 'accepted'
  ELSE replace(<stage>, '_', ' ')
END
