UNWIND range(0, size($id) - 1) AS i
MATCH (start)-[edge<types>]->(end) WHERE id(edge) = $id[i]
WITH i, start, edge, end, $weight[i] AS computed, <scoring_inputs> AS inputs
// Neo4j gives a deleted edge's id to another: write only to the edge that was read, as it was read.
WHERE <is_selected> AND <is_managed> AND <relation(edge)> = $relation[i]
  AND coalesce(<sense_uri(start)>, '') = $start[i] AND coalesce(<sense_uri(end)>, '') = $end[i]
  AND coalesce(left(<edge_text>, $max_text_length), '') = $text[i]
  AND <source_weight> = $source_weight[i] AND coalesce(edge.lm4kg_read_as, inputs) = inputs
// One SET, so that Neo4j walks the edge's properties once.
<set_weight>, edge.lm4kg_read_as = inputs, <assignments>
RETURN collect(i) AS rows
