// What identifies the concept `@1` in a stored correction.
coalesce(<uri(@1)>, '')
