"""Connections, transactions, the stored state, and the rendering of query templates."""
