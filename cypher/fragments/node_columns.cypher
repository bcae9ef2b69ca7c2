// Those of some rows of `concept` that are in the language, as one row of lists.
WITH concept
WHERE concept.<term> IS :: STRING NOT NULL AND <language(concept)> = $language
RETURN collect(id(concept)) AS node, collect(concept.<term>) AS term,
  collect(COUNT { (concept)--() }) AS degree
