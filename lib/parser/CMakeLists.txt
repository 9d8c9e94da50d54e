zl_add_part(parser USES support LIBRARIES Threads::Threads m)
