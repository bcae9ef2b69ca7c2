"""Creating the nodes for concept URIs."""

from collections.abc import Sequence

from lm4kg.core.terms import get_language, get_term
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.scores.corrections import find_concept_ids


def ensure_concepts(tx: Transaction, uris: Sequence[str]) -> tuple[dict[str, int], set[str]]:
    """Return the node id of each of `uris`, and the URIs whose node had to be created.

    Under the writer lock this is as safe as MERGE.
    """
    ids = find_concept_ids(tx, uris)
    new_uris = [uri for uri in uris if uri not in ids]
    query = """UNWIND range(0, size($uri) - 1) AS i CREATE (concept:<LoadedConcept>
          {uri: $uri[i], term: $term[i], language: $language[i], lm4kg_uri: $uri[i]})
        RETURN collect(id(concept)) AS ids"""
    terms, languages = list(map(get_term, new_uris)), list(map(get_language, new_uris))
    new_ids = tx.fetch_one(query, uri=new_uris, term=terms, language=languages)["ids"]
    return ids | dict(zip(new_uris, new_ids, strict=True)), set(new_uris)
