// Whether writing to `edge` would overwrite a value of the user's: its weight is not a number, or it
// is not registered and has a property under one of the `$reserved` names.
CASE WHEN <has_own_weight> THEN false ELSE
  any(value IN [edge.<weight>, edge.<source_weight>] WHERE value IS NOT NULL
    AND NOT coalesce(abs(toFloatOrNull(value)) < Infinity, false))
  OR edge.lm4kg_weight IS NULL AND any(name IN keys(edge) WHERE name IN $reserved)
END
