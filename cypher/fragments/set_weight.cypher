// The one place that decides a weight: a correction, else the `computed` one, else the source's.
WITH *, <correction> AS correction
WITH *, coalesce(correction, computed, edge.<source_weight>) AS weight
SET edge.<weight> = weight, edge.lm4kg_weight = weight,
  edge.<correction> = coalesce(correction, edge.<correction>)
