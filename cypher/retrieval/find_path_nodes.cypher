// The concepts for some spellings. Of several for one spelling, the last is the closest.
UNWIND range(0, size($terms) - 1) AS i
<concept_by_spelling>
WITH i, concept, COUNT { (concept)--() } AS degree WHERE concept.<term> IS :: STRING NOT NULL
WITH i, concept, degree ORDER BY concept.<term> = $terms[i], degree
RETURN collect([i, id(concept), concept.<term>, degree]) AS concepts
