"""A user's own nodes, in the schemas of three graph-building libraries."""

FACTS = [
    ["Tim Cook", "WORKS_AT", "Apple"],
    ["Apple", "MAKES", "iPhone"],
    ["Google", "ACQUIRED", "YouTube"],
    ["Google", "COMPETES_WITH", "Apple"],
    ["apple", "GROWS_ON", "tree"],
    ["AC/DC", "PLAYS", "hard_rock"],
]
# Each library's name property, and a query that creates the nodes `one` and `other` of a `fact`
# and links them to their source text.
LIBRARIES = {
    "langchain": (
        "id",
        "MERGE (one:__Entity__:Concept {id: fact[0]}) "
        "MERGE (other:__Entity__:Concept {id: fact[2]}) "
        "MERGE (text:Document {id: 'd1', text: 'news'}) MERGE (text)-[:MENTIONS]->(one)",
    ),
    "llamaindex": (
        "name",
        "MERGE (one:__Node__:__Entity__ {id: fact[0], name: fact[0], embedding: [0.1, 0.2]}) "
        "MERGE (other:__Node__:__Entity__ {id: fact[2], name: fact[2], embedding: [0.1, 0.2]}) "
        "MERGE (text:__Node__:Chunk {id: 'c1'}) MERGE (text)-[:MENTIONS {weight: 2}]->(one)",
    ),
    "graphrag": (
        "name",
        "MERGE (one:__KGBuilder__:__Entity__ {name: fact[0]}) "
        "MERGE (other:__KGBuilder__:__Entity__ {name: fact[2]}) "
        "MERGE (text:__KGBuilder__:Chunk {index: 0}) MERGE (one)-[:FROM_CHUNK]->(text)",
    ),
}


def add_facts(graph, facts, library="graphrag"):
    for fact in facts:
        edge = f"CREATE (one)-[:{fact[1]} {{weight: 3, plausibility: 'mine'}}]->(other)"
        graph.cypher(f"WITH $fact AS fact {LIBRARIES[library][1]} {edge}", fact=fact)
