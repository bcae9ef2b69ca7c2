"""Inspect and manipulate a graph in Neo4j, bypassing lm4kg's own queries."""

from contextlib import contextmanager

import neo4j

BLOCKED_TRANSACTIONS = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked'"
LEASE_HOLDERS = "MATCH (b:Lm4kgBatch) WHERE b.deadline > timestamp() RETURN DISTINCT b.worker"


def clear_graph(graph):
    graph.cypher("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS")


def read_edge_properties(graph):
    """Return the properties of every edge, keyed by relation, start term and end term."""
    rows = graph.cypher(
        "MATCH (a:Concept)-[r]->(b:Concept) RETURN type(r) AS relation, a.term AS start, "
        "b.term AS end, properties(r) AS properties"
    )
    return {(row["relation"], row["start"], row["end"]): row["properties"] for row in rows}


def read_weights(graph):
    return {edge: properties["weight"] for edge, properties in read_edge_properties(graph).items()}


def create_driver(graph):
    """Open a second driver on the database of `graph`, as another program would."""
    address = graph.database.address
    return neo4j.GraphDatabase.driver(
        address.uri, auth=(address.username, address.password), notifications_min_severity="OFF"
    )


@contextmanager
def hold_writer_lock(graph):
    """Block all of lm4kg's writers on `graph` until the context exits."""
    with create_driver(graph) as driver, driver.session() as session:
        tx = session.begin_transaction()
        tx.run("MATCH (state:Lm4kgState) SET state.held = true").consume()
        yield
        tx.rollback()


def read_commit_bookmark(graph):
    """Return a value that changes whenever any client commits a write to `graph`."""
    with create_driver(graph) as driver, driver.session() as session:
        session.execute_read(lambda tx: tx.run("RETURN 1").consume())
        return session.last_bookmarks().raw_values


def explain_query(graph, query, /, **parameters):
    """Return the plan of `query` for the current statistics, ignoring any cached plan."""
    query = graph.database.render_query(query)
    with create_driver(graph) as driver:
        return driver.execute_query(f"EXPLAIN CYPHER replan=force {query}", parameters).summary.plan


def profile_query(graph, query, /, **parameters):
    """Run `query` with a new plan, and return its rows and its profile."""
    query = graph.database.render_query(query)
    with create_driver(graph) as driver:
        result = driver.execute_query(f"PROFILE CYPHER replan=force {query}", parameters)
    return [record.data() for record in result.records], result.summary.profile
