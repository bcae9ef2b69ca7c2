"""Helpers that several test modules share."""

import pytest

pytest.register_assert_rewrite(
    "support.commands", "support.edge_counts", "support.firefox", "support.graphs"
)
