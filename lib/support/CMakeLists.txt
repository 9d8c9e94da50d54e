zl_add_part(support LIBRARIES Threads::Threads)
