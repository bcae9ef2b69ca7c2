"""Migrating a graph from an older format the first time that it is opened.

The new format number is written first, which shuts out older versions of lm4kg, together with a
flag that stays set until the end. Every step is idempotent, so an interrupted migration resumes.
"""

import logging
from dataclasses import replace

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.state import FORMAT_VERSION, FormatState, GraphState
from lm4kg.cypher.migrations import format_1, format_2

_STEPS_FROM_FORMAT = {1: format_1.STEPS, 2: format_2.STEPS}

log = logging.getLogger(__name__)


def migrate_graph(database: Database, state: GraphState) -> None:
    """Run the steps that bring `database`, whose stored state is `state`, to `FORMAT_VERSION`."""
    if state.sync.own_writes:
        first = state.format.migrating_from if state.format.migrating else state.format.version
    else:
        first = 1 if format_1.is_fresh_import(database) else FORMAT_VERSION
    if first == FORMAT_VERSION:
        return
    database = database.fork()

    def save_format(format: FormatState) -> None:
        database.update_state(lambda state: replace(state, format=format))

    log.info("Migrating the graph to format %d; this happens once", FORMAT_VERSION)
    for source_format in range(first, FORMAT_VERSION):
        save_format(FormatState(migrating=True, migrating_from=source_format))
        for step in _STEPS_FROM_FORMAT[source_format]:
            step(database)
    save_format(FormatState())
