"""The part of scoring that reads and writes the database."""
