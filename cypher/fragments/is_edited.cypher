// Whether `edge` was made in plain Cypher, or had its weight or correction set there.
(coalesce(NOT coalesce(<has_own_weight>, false) OR edge.<correction> <> edge.<weight>, false)
  AND NOT <is_derived>)
