CREATE VECTOR INDEX lm4kg_vector IF NOT EXISTS FOR (concept:<LoadedConcept>) ON concept.lm4kg_vector
OPTIONS {indexConfig: {
  `vector.dimensions`: $dimensions, `vector.similarity_function`: 'cosine',
  <no_quantization>
}}
