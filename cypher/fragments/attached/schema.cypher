CREATE CONSTRAINT lm4kg_state IF NOT EXISTS FOR (state:Lm4kgState) REQUIRE state.key IS UNIQUE
// Neo4j keeps one index of a type on the same label and properties, and a range index blocks a
// uniqueness constraint. Only a full-text index can have a second property that no node has, which
// sets it apart from any index that the user creates on their names.
CREATE FULLTEXT INDEX lm4kg_name_tokens IF NOT EXISTS FOR (node:<Concept>) ON EACH [node.<term>, node.lm4kg_tokens]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}}
CREATE FULLTEXT INDEX lm4kg_name_words IF NOT EXISTS FOR (node:<Concept>) ON EACH [node.<term>, node.lm4kg_name]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'simple'}}
