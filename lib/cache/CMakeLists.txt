zl_add_part(cache USES support)
