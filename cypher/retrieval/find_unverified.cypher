// Of the rows that `<doubted>` gives, the least plausible that the verifier can read and has not read.
<doubted>
WITH edge, plausibility, startNode(edge) AS start, endNode(edge) AS end
WHERE <is_verifiable> AND <language(start)> = 'en' AND <language(end)> = 'en' AND NOT <is_stale>
WITH edge ORDER BY plausibility, id(edge) LIMIT $limit
RETURN collect(id(edge)) AS ids
