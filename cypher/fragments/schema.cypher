// Each statement starts a line with CREATE, and has its name before IF NOT EXISTS.
CREATE CONSTRAINT lm4kg_state IF NOT EXISTS FOR (state:Lm4kgState) REQUIRE state.key IS UNIQUE
CREATE CONSTRAINT lm4kg_concept_uri IF NOT EXISTS FOR (concept:<LoadedConcept>) REQUIRE concept.uri IS UNIQUE
CREATE INDEX lm4kg_concept_term IF NOT EXISTS FOR (concept:<LoadedConcept>) ON (concept.term)
CREATE INDEX lm4kg_concept_alias IF NOT EXISTS FOR (concept:<LoadedConcept>) ON (concept.lm4kg_alias)
