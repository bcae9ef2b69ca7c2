// Only with `$replace` does this touch an edge that has a correction of its own, or is accepted.
UNWIND $edges AS row
MATCH (start)-[edge<types>]->(end) WHERE id(edge) = row[0]
WITH row, edge, <correction> AS before, <is_accepted> AS was_accepted, null AS computed, <scoring_inputs> AS inputs
WHERE <is_managed>
CALL (row, edge, before, was_accepted, computed, inputs) {
  WITH * WHERE $replace OR before IS NULL AND NOT was_accepted OR before = row[1]
  REMOVE edge.lm4kg_accepted
  SET edge.<correction> = row[1], edge.lm4kg_pair_correction = row[2],
    edge.lm4kg_relation_correction = row[3], edge.lm4kg_read_as = coalesce(edge.lm4kg_read_as, inputs),
    edge.lm4kg_weight = coalesce(edge.<weight>, 0)
  <set_weight>
}
RETURN count(CASE WHEN before <> row[1] OR was_accepted THEN 1 END) AS differing
