zl_add_part(parser USES support LIBRARIES m)
