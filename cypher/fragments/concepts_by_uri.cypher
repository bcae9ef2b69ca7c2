UNWIND $uris AS uri
MATCH (concept:<LoadedConcept> {uri: uri})
RETURN collect(uri) AS uri, collect(id(concept)) AS id
UNION ALL
// Concepts whose `uri` is their owner's own, such as a web address.
MATCH (concept:<LoadedConcept>) WHERE concept.lm4kg_alias IS NOT NULL
RETURN collect(concept.lm4kg_alias) AS uri, collect(id(concept)) AS id
