UNWIND range(0, size($id) - 1) AS i
MATCH (concept:<LoadedConcept>) WHERE id(concept) = $id[i] AND concept.lm4kg_uri = $uri[i]
REMOVE concept.lm4kg_vector
WITH concept, $vector[i] AS vector WHERE vector IS NOT NULL
CALL db.create.setNodeVectorProperty(concept, 'lm4kg_vector', vector)
RETURN count(*) AS stored
