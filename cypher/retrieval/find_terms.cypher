// The concepts for some spellings, in that order.
UNWIND range(0, size($terms) - 1) AS i
<concept_by_spelling>
WITH i, concept WHERE concept.<term> IS NOT NULL
RETURN concept.<term> AS term, coalesce(<uri(concept)>, $uris[i]) AS uri
ORDER BY i, concept.<term> = $terms[i] DESC
