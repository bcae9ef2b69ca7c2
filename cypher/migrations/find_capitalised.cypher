// Concepts whose URI is their term as it was typed, with capitals. A URI that came from a file must
// be kept, or loading the file again would create a duplicate: files hold `x-ray`, but hardly `Paris`.
MATCH (concept:<LoadedConcept>)
WHERE concept.lm4kg_uri IS NULL AND concept.term <> toLower(toStringOrNull(concept.term))
  AND split(toStringOrNull(concept.uri), '/')[3] = replace(replace(toStringOrNull(concept.term), '/', '%2F'), ' ', '_')
  AND NOT EXISTS { (concept)-[edge]-() WHERE edge.provenance CONTAINS '"sources"' }
RETURN id(concept)
