"""Moving graphs in and out: inserts, offline imports, exports, backups and attaching."""
