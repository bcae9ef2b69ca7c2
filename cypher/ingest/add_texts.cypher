// Add each of a row's texts that its edge lacks, after a blank line. Return the changed edges.
UNWIND $rows AS row
MATCH ()-[edge]->() WHERE id(edge) = row.id AND edge.<text> IS :: STRING AND <is_managed>
WITH edge, reduce(joined = CASE WHEN NOT row.replace THEN edge.<text> END, text IN row.texts |
  CASE WHEN joined CONTAINS text THEN joined ELSE coalesce(joined + '\n\n', '') + text END) AS joined
WHERE joined <> coalesce(edge.<text>, '')
SET edge.<text> = joined
RETURN collect(id(edge)) AS ids
