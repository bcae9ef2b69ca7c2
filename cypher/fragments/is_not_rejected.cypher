// Whether `edge` is not rejected.
coalesce(<correction>, 1) > 0
