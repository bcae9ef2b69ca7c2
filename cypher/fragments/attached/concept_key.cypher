// Names need not be unique, and ids are reused, so the key has both: `17/c/en/Mercury`.
(toString(id(@1)) + coalesce(<uri(@1)>, ''))
