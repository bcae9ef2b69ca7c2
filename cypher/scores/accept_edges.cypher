UNWIND $ids AS id
MATCH (start)-[edge<types>]->(end) WHERE id(edge) = id
WITH start, edge, end WHERE <is_managed> AND NOT <is_accepted>
SET edge.lm4kg_accepted = true, edge.lm4kg_read_as = coalesce(edge.lm4kg_read_as, <scoring_inputs>)
