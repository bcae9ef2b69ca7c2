MATCH (concept:<Concept>) WHERE concept.<term> IS :: STRING NOT NULL
WITH concept ORDER BY COUNT { (concept)-[<types>]-(:<Concept>) } DESC, concept.<term> LIMIT 1
