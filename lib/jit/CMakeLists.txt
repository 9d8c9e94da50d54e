zl_add_part(jit USES parser lower exec LIBRARIES Threads::Threads)
