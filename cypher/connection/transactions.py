"""Write transactions. Each one first locks the state node, so lm4kg's writers run one at a time."""

from collections.abc import Callable
from typing import Any

import neo4j

from lm4kg.cypher.connection.query_loader import ServerVersion, render_query
from lm4kg.cypher.connection.state import FORMAT_VERSION, GraphState

Row = dict[str, Any]

Read = Callable[..., list[Row]]
"""`Database.read`, or `Transaction.fetch_all` to see that transaction's own writes."""

# Counting lm4kg's own transactions reveals those of others: see `Database.count_external_commits`.
_LOCK_STATE = """MERGE (state:Lm4kgState {key: 'graph'})
    ON CREATE SET state.format = $format, state.own_writes = 0
    SET state.own_writes = state.own_writes + 1
    RETURN properties(state)"""


class Transaction:
    """A transaction that holds the writer lock, so nothing else changes `state` until it ends."""

    def __init__(self, driver_transaction: neo4j.ManagedTransaction, version: ServerVersion):
        """Take the writer lock in `driver_transaction`, on a server of `version`."""
        self._run, self._version = driver_transaction.run, version
        [self._stored] = self._run(_LOCK_STATE, format=FORMAT_VERSION).value()
        self.state = GraphState.from_properties(self._stored)

    def fetch_all(self, template: str, /, **parameters: Any) -> list[Row]:
        """Run `template` with `parameters` and the state's own, and return its rows."""
        query = render_query(template, self.state.attachment, self._version)
        return collect_rows(self._run(query, self.state.get_parameters() | parameters))

    def fetch_one(self, template: str, /, **parameters: Any) -> Row:
        """Run `template` with `parameters`, and return its first row."""
        return self.fetch_all(template, **parameters)[0]

    def save_state(self, state: GraphState) -> None:
        """Write the properties of `state` that differ from the stored ones."""
        properties = dict.fromkeys(self.state.to_properties()) | state.to_properties()
        if changes := {name: v for name, v in properties.items() if v != self._stored.get(name)}:
            self.fetch_all("MATCH (state:Lm4kgState) SET state += $changes", changes=changes)
        self._stored, self.state = properties, state


def collect_rows(result: neo4j.Result) -> list[Row]:
    """Return the records of `result` as dictionaries, without converting their values."""
    names = result.keys()
    return [dict(zip(names, record, strict=True)) for record in result]
