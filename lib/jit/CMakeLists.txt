zl_add_part(jit USES parser cache lower exec LIBRARIES Threads::Threads)
