coalesce(<user_weight>, <default_weight>)
